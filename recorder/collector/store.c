#include "recorder/collector/store.h"

#include "base/secrets.h"
#include "base/text.h"
#include "recorder/collector/room.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    BATCH_EVENTS = 4096,
    MAX_UNCOMMITTED_EVENTS = 8 << 20, /* About 256 MiB of SQLite's cache. */
    LAST_WAIT_MS = 30000,
    /* So the plain rows that wait for their chunk take at most a tenth of the file. */
    FILE_BYTES_PER_CHUNK_EVENT = 320,
    FEWEST_CHUNK_EVENTS = 512,
};

void gm_store_init(struct gm_store *store, char **command, struct gm_store_options options)
{
    *store = (struct gm_store){.options = options, .run = gm_run_create()};
    store->hint_bytes = options.compact ? INT64_MAX : GM_GIB;
    store->trimmer.live.run = store->run;
    store->run->summary.max_size = options.max_size;
    store->run->summary.start_us = gm_now_us();
    if (command) {
        GM_AUTO(gm_free) char *masked = gm_mask_command(command);
        store->run->summary.command = gm_store_text(store, masked);
    }
    gm_run_add_fact(store->run, 0, "gpumem_version", GPUMEM_VERSION);
}

static int64_t file_size(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : 0;
}

static uint64_t inode_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

static struct gm_room room_for(const struct gm_store *store, const char *path)
{
    return gm_room_of(store->options.max_size, file_size(path), gm_free_disk_bytes(path));
}

static struct gm_error *start_file(struct gm_store *store, const char *path)
{
    struct gm_room room = room_for(store, path);
    /* Going over it would kill us, since the signal is not taken in yet. */
    if (room.most < GM_LEAST_MAX_SIZE)
        return gm_error_new("the limit on file sizes (ulimit -f) is too low");
    int64_t chunk_events = GM_MAX(room.wanted / FILE_BYTES_PER_CHUNK_EVENT, FEWEST_CHUNK_EVENTS);
    return gm_writer_create(path, store->run, store->options.compact ? (size_t)chunk_events : 0,
                            &store->writer);
}

struct gm_error *gm_store_open(struct gm_store *store, char *path)
{
    struct gm_error *error = start_file(store, path);
    if (!error) {
        store->path = path;
        store->inode = inode_of(path);
        store->has_file = true;
        return NULL;
    }
    error = gm_error_wrap(error, "cannot write %s", path);
    unlink(path);
    free(path);
    return error;
}

void gm_store_deinit(struct gm_store *store)
{
    gm_writer_destroy(store->writer);
    gm_trimmer_deinit(&store->trimmer);
    gm_run_destroy(store->run);
    gm_vec_deinit(&store->batch);
    free(store->path);
}

uint32_t gm_store_text(struct gm_store *store, const char *text)
{
    GM_AUTO(gm_free) char *clean = gm_sanitize(text);
    return gm_run_string(store->run, clean);
}

uint32_t gm_store_masked(struct gm_store *store, const char *text)
{
    GM_AUTO(gm_free) char *masked = gm_mask_secrets(text);
    return gm_store_text(store, masked);
}

uint32_t gm_store_process(const struct gm_store *store, int64_t pid)
{
    size_t id = store->run->processes.count - 1;
    while (id && store->run->processes.at[id].pid != pid)
        id--;
    return (uint32_t)id;
}

/* Returns whether writing goes on. Consumes the error. */
static bool check(struct gm_store *store, struct gm_error *error)
{
    if (!error)
        return true;
    gm_say("cannot write %s: %s. The job runs on, but the file ends at event %s", store->path,
           error->message, gm_thousands(store->committed_events).text);
    gm_error_destroy(error);
    /* While the file is still open, no other can have its inode. */
    store->has_file = inode_of(store->path) == store->inode;
    gm_writer_destroy(store->writer);
    store->writer = NULL;
    return false;
}

static bool write_batch(struct gm_store *store)
{
    size_t count = store->batch.count;
    store->batch.count = 0;
    return store->writer &&
           check(store, gm_writer_add_events(store->writer, store->batch.at, count));
}

int64_t gm_store_add_event(struct gm_store *store, struct gm_event event)
{
    event.id = ++store->run->event_count;
    if (store->run->origins.at[event.origin].kind == GM_EVENT_OOM)
        store->trimmer.oom_us = event.time_us;
    gm_vec_push(&store->batch, event);
    if (store->batch.count == BATCH_EVENTS)
        write_batch(store);
    return event.id;
}

void gm_store_change_origin(struct gm_store *store, int64_t event, uint32_t origin)
{
    if (write_batch(store))
        check(store, gm_trimmer_change_origin(&store->trimmer, store->writer, event, origin));
}

void gm_store_change_source(struct gm_store *store, uint32_t frame, uint32_t source)
{
    if (store->writer)
        check(store, gm_writer_change_source(store->writer, frame, source));
}

void gm_store_remove_steps(struct gm_store *store, uint32_t process)
{
    if (store->writer)
        check(store, gm_writer_remove_steps(store->writer, process));
}

static bool fit_file(struct gm_store *store)
{
    struct gm_summary *summary = &store->run->summary;
    struct gm_room room = room_for(store, store->path);
    int64_t before = summary->trimmed_events;
    if (!check(store, gm_trimmer_fit(&store->trimmer, store->writer, room.wanted, room.most)))
        return false;
    if (summary->trimmed_events == before || (before && summary->trimmed_for == room.limit))
        return true;
    summary->trimmed_for = room.limit;
    GM_AUTO(gm_free) char *why = gm_describe_limit(summary);
    gm_say("dropping the oldest events from %s %s; what they left allocated is kept%s", store->path,
           why, store->options.compact ? "" : ". With --compact, ten times as many would fit");
    store->hint_bytes = INT64_MAX;
    return true;
}

static void hint_at_compact(struct gm_store *store)
{
    if (file_size(store->path) <= store->hint_bytes)
        return;
    gm_say("%s has passed %s; with --compact it would take about a tenth of that", store->path,
           gm_bytes(store->hint_bytes).text);
    store->hint_bytes = INT64_MAX;
}

/* If even this fails, the file still shows that it was cut short. */
static void count_unwritten(struct gm_store *store, int wait_ms)
{
    struct gm_summary *summary = &store->run->summary;
    summary->unwritten_events = store->run->event_count - store->committed_events;
    if (store->has_file)
        gm_error_destroy(gm_note_unwritten(store->path, summary, wait_ms));
}

void gm_store_commit(struct gm_store *store, int wait_ms)
{
    bool done = false;
    if (!write_batch(store) || !fit_file(store) ||
        !check(store, gm_writer_commit(store->writer, wait_ms, &done)))
        count_unwritten(store, wait_ms);
    gm_writer_forget_rows(store->writer, store->run);
    store->locked_out = store->writer && !done;
    if (done) {
        store->committed_events = store->run->event_count;
        hint_at_compact(store);
    }
}

bool gm_store_is_full(const struct gm_store *store)
{
    return store->writer &&
           store->run->event_count - store->committed_events > MAX_UNCOMMITTED_EVENTS;
}

void gm_store_finish(struct gm_store *store)
{
    store->run->summary.end_us = gm_now_us();
    store->run->summary.finished = true;
    if (write_batch(store))
        check(store, gm_writer_pack(store->writer));
    gm_store_commit(store, 1000);
    if (store->locked_out) {
        gm_say("waiting for another program to stop reading %s", store->path);
        gm_store_commit(store, LAST_WAIT_MS);
    }
    if (store->locked_out) {
        check(store, gm_error_new("another program keeps it locked"));
        count_unwritten(store, 0);
    }
}
