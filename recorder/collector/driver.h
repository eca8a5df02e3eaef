/* The books of --driver: turns the driver's calls into blocks on devices of their own. */
#ifndef GM_COLLECTOR_DRIVER_H
#define GM_COLLECTOR_DRIVER_H

#include "base/map.h"
#include "base/vec.h"
#include "recorder/wire.h"

struct gm_feed;

struct gm_driver_block {
    int64_t size, requested;
    uint64_t ticket, context;
    uint32_t origin;
    int32_t device;
    int64_t references, mappings; /* Physical memory lasts while it has either. */
};

struct gm_driver_mapping {
    int64_t size;
    uint64_t ticket, handle;
};

typedef GM_MAP(struct gm_driver_block) gm_driver_blocks;

struct gm_driver_books {
    gm_driver_blocks blocks;                   /* By address. */
    gm_driver_blocks physical;                 /* By handle. */
    GM_MAP(struct gm_driver_mapping) mappings; /* By address. */
    /* The latest refusals to a pool, which has gone on to ask again. */
    struct gm_driver_refusals {
        int64_t count, size;
        uint32_t library;
    } refusals[GM_WIRE_MAX_GPUS];
};

void gm_driver_books_deinit(struct gm_driver_books *books);

/** `file` is the calling library's path, or "". */
void gm_driver_handle(struct gm_feed *feed, const struct gm_wire_driver *record, const char *file);

#endif
