/* What `ulimit -v` or `ulimit -d` leaves a process for its blocks on the host. */
#ifndef GM_COLLECTOR_ULIMIT_H
#define GM_COLLECTOR_ULIMIT_H

#include "recorder/gauges/gauges.h"

struct gm_feed;

struct gm_ulimit {
    int64_t due_us; /* Monotonic. */
    struct gm_host_limit limit;
    /* When `limit` was read. The fullest moment tells most: malloc keeps what is freed. */
    int64_t allocated;
};

/** Reads the limit, if that is due. */
void gm_ulimit_poll(struct gm_feed *feed);
/** Adds the facts `ulimit`, `ulimit_bytes` and `ulimit_room_bytes`, if there was a limit. */
void gm_ulimit_close(struct gm_feed *feed);

#endif
