#include "schemas/cursor.h"

#include "schemas/chunk.h"
#include "schemas/tables.h"

#include <inttypes.h>

struct gm_error *gm_cursor_init(struct gm_cursor *cursor, sqlite3 *db, const struct gm_run *run)
{
    *cursor = (struct gm_cursor){.run = run};
    GM_TRY(gm_db_prepare(db, &cursor->select_rows,
                         "SELECT id, time, origin, address, size, slack FROM _events NOT INDEXED "
                         "WHERE id > ? AND id <= ? ORDER BY id"));
    return gm_db_prepare(db, &cursor->select_chunk,
                         "SELECT id, events, data FROM _chunks NOT INDEXED WHERE id >= ? "
                         "ORDER BY id LIMIT 1");
}

void gm_cursor_deinit(struct gm_cursor *cursor)
{
    gm_vec_deinit(&cursor->chunk);
}

static inline struct gm_error *check_event(const struct gm_run *run, const struct gm_event *event)
{
    if (!event->origin || event->origin >= run->origins.count)
        return gm_damaged("event %" PRId64 " has no origin", event->id);
    if (event->size < 0 || event->size > GM_MAX_SIZE || event->requested < GM_UNKNOWN ||
        event->requested > event->size)
        return gm_damaged("event %" PRId64 " has an absurd size", event->id);
    if (event->time_us < -GM_MAX_TIME || event->time_us > GM_MAX_TIME)
        return gm_damaged("event %" PRId64 " has an absurd time", event->id);
    return NULL;
}

static struct gm_error *read_row(const struct gm_cursor *cursor, struct gm_event *event)
{
    enum {
        ID,
        TIME,
        ORIGIN,
        ADDRESS,
        SIZE,
        SLACK,
        COLUMNS
    };
    uint64_t row[COLUMNS];
    bool known = true;
    for (int i = 0; i < COLUMNS; i++) {
        /* One lookup a column, where the sqlite3_column functions would take the lock for each. */
        sqlite3_value *value = sqlite3_column_value(cursor->select_rows, i);
        int type = sqlite3_value_type(value);
        known = type == SQLITE_INTEGER;
        if (!known && (i != SLACK || type != SQLITE_NULL))
            return gm_damaged("the %s of event %lld is not a whole number",
                              sqlite3_column_name(cursor->select_rows, i),
                              sqlite3_column_int64(cursor->select_rows, ID));
        row[i] = (uint64_t)sqlite3_value_int64(value);
    }
    *event = (struct gm_event){
        .id = (int64_t)row[ID],
        .time_us = (int64_t)((uint64_t)cursor->run->summary.start_us + row[TIME]),
        .address = row[ADDRESS],
        .size = (int64_t)row[SIZE],
        .requested = !known                    ? GM_UNKNOWN
                     : row[SLACK] <= row[SIZE] ? (int64_t)(row[SIZE] - row[SLACK])
                                               : INT64_MAX,
        .origin = row[ORIGIN] <= UINT32_MAX ? (uint32_t)row[ORIGIN] : 0,
    };
    return check_event(cursor->run, event);
}

static struct gm_error *read_rows(struct gm_cursor *cursor, int64_t after, int64_t last,
                                  struct gm_event *events, size_t capacity, size_t *count)
{
    GM_AUTO(gm_statement_reset) sqlite3_stmt *select = cursor->select_rows;
    sqlite3_bind_int64(select, 1, after);
    sqlite3_bind_int64(select, 2, last);
    for (; *count < capacity; after = events[(*count)++].id) {
        int status = sqlite3_step(select);
        if (status != SQLITE_ROW)
            return status == SQLITE_DONE ? NULL : gm_db_error(sqlite3_db_handle(select));
        GM_TRY(read_row(cursor, &events[*count]));
        if (events[*count].id <= after)
            return gm_damaged("its events are out of order");
    }
    return NULL;
}

struct gm_error *gm_cursor_load_chunk(struct gm_cursor *cursor, int64_t event)
{
    GM_AUTO(gm_statement_reset) sqlite3_stmt *select = cursor->select_chunk;
    cursor->chunk.count = 0;
    sqlite3_bind_int64(select, 1, event);
    int status = sqlite3_step(select);
    if (status != SQLITE_ROW)
        return status == SQLITE_DONE ? NULL : gm_db_error(sqlite3_db_handle(select));
    int64_t last = sqlite3_column_int64(select, 0), count = sqlite3_column_int64(select, 1);
    const void *data = sqlite3_column_blob(select, 2);
    size_t size = (size_t)sqlite3_column_bytes(select, 2);
    gm_vec_reserve(&cursor->chunk, GM_MAX_CHUNK_EVENTS);
    struct gm_event *events = cursor->chunk.at;
    if (last < event || count < 1 || count > GM_MIN(last, GM_MAX_CHUNK_EVENTS) ||
        !gm_chunk_unpack(data, size, cursor->run->summary.start_us, events, (size_t)count))
        return gm_damaged("the chunk that ends with event %" PRId64 " cannot be unpacked", last);
    for (int64_t i = 0; i < count; i++) {
        events[i].id = last - count + 1 + i;
        GM_TRY(check_event(cursor->run, &events[i]));
    }
    cursor->chunk.count = (size_t)count;
    return NULL;
}

static bool has_loaded(const struct gm_cursor *cursor, int64_t event)
{
    return cursor->chunk.count && cursor->chunk.at->id <= event &&
           event <= gm_vec_last(&cursor->chunk)->id;
}

struct gm_error *gm_cursor_read(struct gm_cursor *cursor, int64_t after, int64_t last,
                                struct gm_event *events, size_t capacity, size_t *count)
{
    *count = 0;
    if (after >= last)
        return NULL;
    if (!has_loaded(cursor, after + 1))
        GM_TRY(gm_cursor_load_chunk(cursor, after + 1));
    /* Plain rows follow the chunks. Those before them are what outlived the dropped events. */
    int64_t first = cursor->chunk.count ? cursor->chunk.at->id : INT64_MAX;
    if (first > after + 1)
        GM_TRY(read_rows(cursor, after, GM_MIN(first - 1, last), events, capacity, count));
    if (*count || first > last)
        return NULL;
    after = GM_MAX(after, first - 1);
    *count = GM_MIN(capacity, (size_t)(GM_MIN(gm_vec_last(&cursor->chunk)->id, last) - after));
    memcpy(events, cursor->chunk.at + (after + 1 - first), *count * sizeof(*events));
    return NULL;
}
