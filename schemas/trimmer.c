#include "schemas/trimmer.h"

#include "schemas/event_writer.h"
#include "schemas/tables.h"

#include <inttypes.h>

enum {
    BATCH_EVENTS = 4096,
    FEWEST_DROPPED = 256,
    FEWEST_KEPT = 2048,
    /* More is dropped than is needed, so that it is not done at every commit. */
    SPARE_ONE_IN = 16,
    MOST_SPARE_BYTES = 4 << 20,
    /* Rows that come without events may take this part of the file, at about so many bytes. */
    SIDE_ONE_IN = 4,
    ROW_BYTES = 48,
    SPARED_SAMPLES_US = 2500000,
    MOST_HALVINGS = 40,
};

/* One call of gm_trimmer_fit(). */
struct trim {
    struct gm_trimmer *trimmer;
    struct gm_run *run;
    struct gm_writer *writer;
    struct gm_event_writer *events;
    sqlite3 *db;
    int64_t file_bytes, used_bytes;
};

void gm_trimmer_deinit(struct gm_trimmer *trimmer)
{
    gm_live_deinit(&trimmer->live);
}

static struct gm_error *write_state(struct gm_live *live, struct gm_event_writer *events)
{
    GM_AUTO(gm_statement_release) sqlite3_stmt *remove = NULL;
    GM_TRY(gm_db_prepare(events->db, &remove, "DELETE FROM _events WHERE id = ?"));
    while (live->gone.count) {
        sqlite3_bind_int64(remove, 1, live->gone.at[--live->gone.count]);
        GM_TRY(gm_db_write(remove));
    }
    gm_events state = {0};
    gm_live_hand_out(live, &state);
    struct gm_error *error = gm_event_writer_put_rows(events, state.at, state.count);
    gm_vec_deinit(&state);
    return error;
}

struct gm_error *gm_trimmer_change_origin(struct gm_trimmer *trimmer, struct gm_writer *writer,
                                          int64_t event, uint32_t origin)
{
    if (event > trimmer->live.run->summary.trimmed_events)
        return gm_writer_change_origin(writer, event, origin);
    gm_live_change_origin(&trimmer->live, event, origin);
    return write_state(&trimmer->live, gm_writer_events(writer));
}

static struct gm_error *measure(struct trim *trim)
{
    int64_t pages, free_pages;
    GM_TRY(gm_writer_sync(trim->writer));
    GM_TRY(gm_db_number(trim->db, &pages, "PRAGMA page_count"));
    GM_TRY(gm_db_number(trim->db, &free_pages, "PRAGMA freelist_count"));
    trim->file_bytes = pages * GM_PAGE_BYTES;
    trim->used_bytes = (pages - free_pages) * GM_PAGE_BYTES;
    return NULL;
}

/* A job that hangs has samples and no events. Rows of one time stay or go together. */
static struct gm_error *thin_samples(const struct trim *trim, int64_t most_rows)
{
    static const char *const tables[] = {"_samples", "_tenants"};
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++) {
        int64_t rows;
        GM_TRY(gm_db_number(trim->db, &rows,
                            "SELECT (SELECT count(*) FROM _samples) + count(*) FROM _tenants"));
        if (rows <= most_rows)
            break;
        for (size_t i = 0; i < GM_COUNT(tables); i++)
            GM_TRY(gm_db_execute(trim->db,
                                 "DELETE FROM %s WHERE time_us %% (2 << %d) AND "
                                 "abs(time_us - %" PRId64 ") > %d AND time_us < %" PRId64,
                                 tables[i], halvings, trim->trimmer->oom_us, SPARED_SAMPLES_US,
                                 gm_now_us() - SPARED_SAMPLES_US));
    }
    return NULL;
}

/* The allocator's state at an OOM is whole or absent; the events tell nearly all of it. */
static struct gm_error *drop_oom_states(const struct trim *trim, int64_t most_rows)
{
    return gm_db_execute(trim->db,
                         "DELETE FROM _oom_blocks WHERE event <= (SELECT event FROM _oom_blocks "
                         "ORDER BY id DESC LIMIT 1 OFFSET %" PRId64 ")",
                         most_rows);
}

static struct gm_error *follow_events(const struct trim *trim, int64_t after, int64_t last)
{
    GM_AUTO(gm_free) struct gm_event *events = gm_alloc(BATCH_EVENTS, sizeof(*events));
    for (size_t count;; after = events[count - 1].id) {
        GM_TRY(gm_cursor_read(&trim->events->cursor, after, last, events, BATCH_EVENTS, &count));
        if (!count)
            return NULL;
        for (size_t i = 0; i < count; i++)
            gm_live_add(&trim->trimmer->live, &events[i]);
        int64_t *until = &trim->run->summary.trimmed_until_us;
        *until = GM_MAX(*until, events[count - 1].time_us);
    }
}

/* A process that has no steps yet may be in its first; the analyzer will know. */
static struct gm_error *date_peaks(const struct trim *trim, int64_t after)
{
    gm_vec_each (device, &trim->run->devices)
        if (device->trimmed.peak_event > after)
            GM_TRY(gm_db_number(trim->db, &device->trimmed.peak_step,
                                "SELECT coalesce(max(number) + 1, 0) FROM _steps "
                                "WHERE process = %u AND last_event < %" PRId64,
                                device->process, device->trimmed.peak_event));
    return NULL;
}

/*
 * Each process keeps the last of its dropped steps, which tells the next one's number. Scans for
 * growth are few and get rarer, so those of a running process stay: no other may come.
 */
static struct gm_error *drop_rows(const struct trim *trim)
{
    int64_t last = trim->run->summary.trimmed_events, until = trim->run->summary.trimmed_until_us;
    return gm_db_execute(trim->db,
                         "DELETE FROM _steps WHERE last_event <= %1$" PRId64 " AND id NOT IN"
                         "    (SELECT max(id) FROM _steps WHERE last_event <= %1$" PRId64
                         " GROUP BY process);"
                         "DELETE FROM _samples WHERE time_us < %2$" PRId64 ";"
                         "DELETE FROM _tenants WHERE time_us < %2$" PRId64 ";"
                         "DELETE FROM _ooms WHERE event <= %1$" PRId64 ";"
                         "DELETE FROM _oom_blocks WHERE event <= %1$" PRId64 ";"
                         "DELETE FROM _holdings WHERE event <= %1$" PRId64 " AND (reason != %3$d OR"
                         "    (SELECT end_us FROM _origins o JOIN _processes p ON p.id = o.process"
                         "     WHERE o.id = origin) < %2$" PRId64 ");"
                         "DELETE FROM _block_roles WHERE event <= %1$" PRId64
                         "    AND NOT EXISTS (SELECT 1 FROM _events e WHERE e.id = event);",
                         last, until, GM_SCAN_GROWTH);
}

static struct gm_error *drop_until(struct trim *trim, int64_t last)
{
    int64_t after = trim->run->summary.trimmed_events;
    GM_TRY(follow_events(trim, after, last));
    GM_TRY(date_peaks(trim, after));
    trim->run->summary.trimmed_events = last;
    GM_TRY(gm_db_execute(trim->db,
                         "DELETE FROM _events WHERE id > %" PRId64 " AND id <= %" PRId64 ";"
                         "DELETE FROM _chunks WHERE id <= %" PRId64,
                         after, last, last));
    GM_TRY(write_state(&trim->trimmer->live, trim->events));
    GM_TRY(drop_rows(trim));
    return measure(trim);
}

/* The last event to drop for the file to come to about `bytes`. Chunks go whole. */
static struct gm_error *choose_cut(const struct trim *trim, int64_t bytes, int64_t latest,
                                   int64_t *cut)
{
    int64_t after = trim->run->summary.trimmed_events;
    double share = (double)(trim->used_bytes - bytes) / (double)trim->used_bytes;
    int64_t count = (int64_t)(share * (double)(trim->events->last_event - after));
    *cut = GM_MIN(after + GM_MAX(count, FEWEST_DROPPED), latest);
    if (!trim->events->chunk_events)
        return NULL;
    return gm_db_number(trim->db, cut,
                        "SELECT coalesce(min(id), (SELECT max(id) FROM _chunks WHERE id <= %" PRId64
                        ")) FROM _chunks WHERE id BETWEEN %" PRId64 " AND %" PRId64,
                        latest, *cut, latest);
}

static struct gm_error *drop_events(struct trim *trim, int64_t bytes, int64_t fewest_kept)
{
    for (int64_t cut; trim->used_bytes > bytes;) {
        GM_TRY(choose_cut(trim, bytes, trim->events->last_event - fewest_kept, &cut));
        if (cut <= trim->run->summary.trimmed_events)
            break;
        GM_TRY(drop_until(trim, cut));
    }
    return NULL;
}

static struct gm_error *make_room(struct trim *trim, int64_t wanted, int64_t most)
{
    int64_t side_rows = wanted / SIDE_ONE_IN / ROW_BYTES;
    GM_TRY(gm_db_begin(trim->db));
    GM_TRY(thin_samples(trim, side_rows));
    GM_TRY(drop_oom_states(trim, side_rows));
    GM_TRY(measure(trim));
    GM_TRY(
        drop_events(trim, wanted - GM_MIN(wanted / SPARE_ONE_IN, MOST_SPARE_BYTES), FEWEST_KEPT));
    if (trim->used_bytes <= most)
        return NULL;
    GM_TRY(gm_event_writer_pack(trim->events));
    GM_TRY(drop_oom_states(trim, 0));
    GM_TRY(drop_rows(trim));
    GM_TRY(measure(trim));
    GM_TRY(drop_events(trim, most, 0));
    if (trim->used_bytes <= most)
        return NULL;
    return gm_error_new("the stacks and live blocks alone take more than the limit of %s",
                        gm_bytes(most).text);
}

struct gm_error *gm_trimmer_fit(struct gm_trimmer *trimmer, struct gm_writer *writer,
                                int64_t wanted, int64_t most)
{
    struct gm_event_writer *events = gm_writer_events(writer);
    struct trim trim = {trimmer, trimmer->live.run, writer, events, events->db, 0, 0};
    GM_TRY(measure(&trim));
    if (trim.used_bytes > wanted)
        GM_TRY(make_room(&trim, wanted, most));
    if (trim.file_bytes <= wanted)
        return NULL;
    GM_TRY(gm_db_begin(trim.db));
    return gm_db_execute(trim.db, "PRAGMA incremental_vacuum(%" PRId64 ")",
                         (trim.file_bytes - wanted) / GM_PAGE_BYTES + 1);
}
