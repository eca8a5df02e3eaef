#include "base/hash.h"
#include "recorder/collector/feed.h"
#include "recorder/collector/symbols.h"
#include "schemas/owner.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define DELETED " (deleted)"

enum {
    WAIT_MS = 2,
    PATIENCE_MS = 120000,
    LOOKUPS_PER_TURN = 32,
};

/* The path may lead to another build by now. */
static int open_if_same(const char *path, const struct gm_wire_library *wire)
{
    char head[GM_WIRE_HEAD_BYTES];
    int file = gm_open_plain_file(path);
    if (file < 0 || (pread(file, head, wire->head_size, 0) == (ssize_t)wire->head_size &&
                     gm_hash_bytes(head, wire->head_size) == wire->head_hash))
        return file;
    close(file);
    return -1;
}

/* The line of /proc/PID/maps for the address, or NULL. */
static char *find_mapping(int64_t pid, uint64_t start)
{
    GM_AUTO(gm_free) char *path = gm_format("/proc/%" PRId64 "/maps", pid);
    FILE *maps = fopen(path, "re");
    if (!maps)
        return NULL;
    char *line = NULL;
    bool found = false;
    for (size_t size = 0; !found && getline(&line, &size, maps) > 0;)
        found = strtoull(line, NULL, 16) == start;
    fclose(maps);
    char *mapping = found ? gm_strndup(line, strcspn(line, "\n")) : NULL;
    free(line);
    return mapping;
}

/* For a path that is relative, is the process's alone, or whose file has been deleted. */
static int open_through_process(int64_t pid, struct gm_library *library)
{
    GM_AUTO(gm_free) char *mapping = find_mapping(pid, library->wire.start);
    const char *path = mapping ? strchr(mapping, '/') : NULL;
    if (!path)
        return -1;
    free(library->path);
    library->path = gm_strdup(path);
    char *ways[] = {
        gm_format("/proc/%" PRId64 "/root%s", pid, path),
        gm_format("/proc/%" PRId64 "/map_files/%" PRIx64 "%.*s", pid, library->wire.start,
                  (int)strcspn(strchrnul(mapping, '-'), " "), strchrnul(mapping, '-')),
        gm_format("/proc/%" PRId64 "/exe", pid),
    };
    int file = -1;
    for (size_t i = 0; i < GM_COUNT(ways); i++) {
        if (file < 0 && (i < 2 || library->wire.head_size))
            file = open_if_same(ways[i], &library->wire);
        free(ways[i]);
    }
    return file;
}

/* Only ".." is resolved, so that a link keeps the name under which people know it. */
static char *plain_path(const char *path)
{
    char *real =
        *path == '/' && (strstr(path, "/../") || strstr(path, "/./")) ? realpath(path, NULL) : NULL;
    return real ? real : gm_strdup(path);
}

static void forget_frames(struct gm_library *library)
{
    gm_map_each (frames, &library->frames)
        gm_vec_deinit(frames);
    gm_map_deinit(&library->frames);
}

static void library_deinit(struct gm_library *library)
{
    forget_frames(library);
    free(library->path);
}

static void tell_unnamed(struct gm_feed *feed, const struct gm_library *library, const char *why)
{
    GM_AUTO(gm_free) char *path = gm_sanitize(library->path);
    gm_run_add_notice(feed->store->run, feed->process, "The frames in %s have no names: %s.", path,
                      why);
}

void gm_libraries_add(struct gm_feed *feed, const struct gm_wire_library *wire, const char *path)
{
    gm_libraries *all = &feed->native.libraries;
    for (size_t i = all->count; i-- > 0;)
        if (all->at[i].wire.start < wire->end && wire->start < all->at[i].wire.end) {
            library_deinit(&all->at[i]);
            all->at[i] = all->at[--all->count];
        }
    struct gm_library library = {
        .wire = *wire, .path = plain_path(path), .opened_us = gm_monotonic_us()};
    int file = *path == '/' ? open_if_same(path, wire) : -1;
    if (file < 0)
        file = open_through_process(feed->pid, &library);
    if (file < 0 && *path != '/')
        file = open_if_same(path, wire);
    if (gm_ends_with(library.path, DELETED))
        library.path[strlen(library.path) - strlen(DELETED)] = '\0';
    if (file >= 0)
        library.symbols = gm_symbols_open(file, library.path);
    else if (strchr(path, '/'))
        tell_unnamed(feed, &library, "the file was deleted or replaced, or cannot be read");
    gm_vec_push(all, library);
}

static bool is_read(struct gm_feed *feed, struct gm_library *library)
{
    int64_t left_ms = (library->opened_us - gm_monotonic_us()) / 1000 + PATIENCE_MS;
    if (!library->symbols ||
        gm_symbols_wait(library->symbols, feed->ring->closed ? (int)GM_MAX(left_ms, 0) : WAIT_MS))
        return true;
    if (left_ms > 0 && !feed->ring->closed)
        return false;
    library->symbols = NULL;
    tell_unnamed(feed, library, "reading the file took more than two minutes");
    return true;
}

bool gm_libraries_are_read(struct gm_feed *feed)
{
    /* Looking up lines can be slow, and the other processes must get their turn. */
    bool go_on = feed->native.lookups < LOOKUPS_PER_TURN || feed->ring->closed;
    if (!go_on)
        feed->native.lookups = 0;
    gm_vec_each (library, &feed->native.libraries)
        go_on = go_on && is_read(feed, library);
    if (!go_on)
        feed->ring->pulse++;
    return go_on;
}

struct gm_library *gm_libraries_find(const gm_libraries *libraries, uint64_t address)
{
    gm_vec_each (library, libraries)
        if (gm_wire_library_has(&library->wire, address))
            return library;
    return NULL;
}

void gm_libraries_deinit(gm_libraries *libraries)
{
    gm_vec_each (library, libraries)
        library_deinit(library);
    gm_vec_deinit(libraries);
}

void gm_libraries_skip(struct gm_feed *feed, const char *pattern)
{
    /* __FILE__ may be relative to the folder of the build. */
    while (gm_starts_with(pattern, "./") || gm_starts_with(pattern, "../"))
        pattern = strchr(pattern, '/') + 1;
    gm_vec_push(&feed->native.skipped, gm_strdup(pattern));
    gm_vec_each (library, &feed->native.libraries)
        forget_frames(library);
}

/* Whether the name matches, or what follows one of its folders or namespaces. */
static bool matches(const char *pattern, const char *name)
{
    for (; name; name = strpbrk(name, "/:"), name += name != NULL)
        if (strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0)
            return true;
    return false;
}

static bool is_skipped(const struct gm_feed *feed, const struct gm_library *library,
                       const struct gm_symbol_frame *frame)
{
    gm_vec_each (pattern, &feed->native.skipped) {
        /* Or "pool_*" would match all in a folder pool_demo, and a program of that name. */
        bool is_file = strpbrk(*pattern, "./");
        if (is_file ? matches(*pattern, frame->file) || matches(*pattern, library->path)
                    : matches(*pattern, frame->function))
            return true;
    }
    return false;
}

static uint32_t add_frame(struct gm_feed *feed, const struct gm_library *library, uint64_t offset,
                          const struct gm_symbol_frame *found)
{
    GM_AUTO(gm_free) char *file = plain_path(found->file);
    GM_AUTO(gm_free) char *unnamed = gm_format("%s+0x%" PRIx64, gm_basename(library->path), offset);
    struct gm_frame frame = {
        .file = gm_store_text(feed->store, *file ? file : library->path),
        .function = gm_store_text(feed->store, *found->function ? found->function : unnamed),
        .line = found->line,
        .kind = GM_FRAME_NATIVE,
        .owner = gm_owner_of_native(library->path, file, found->function),
        .library = gm_store_text(feed->store, library->path),
    };
    if (is_skipped(feed, library, found))
        frame.owner = GM_OWNER_FRAMEWORK;
    if (frame.owner == GM_OWNER_USER && frame.line)
        gm_sources_load(&feed->frames.sources, frame.file, file);
    return gm_frames_add(feed, frame);
}

const gm_frame_ids *gm_library_frames(struct gm_feed *feed, struct gm_library *library,
                                      uint64_t address)
{
    gm_frame_ids *ids = gm_map_put(&library->frames, address);
    if (ids->count)
        return ids;
    uint64_t offset = address - library->wire.bias;
    if (!library->symbols) {
        gm_vec_push(ids, add_frame(feed, library, offset, &(struct gm_symbol_frame){"", "", 0}));
        return ids;
    }
    GM_AUTO(gm_symbol_frames_deinit)
    gm_symbol_frames found = gm_symbols_find(library->symbols, offset);
    gm_vec_each (frame, &found)
        if (frame == found.at || strcmp(gm_basename(frame->file), "gpumem.h") != 0)
            gm_vec_push(ids, add_frame(feed, library, offset, frame));
    feed->ring->pulse++;
    feed->native.lookups++;
    return ids;
}
