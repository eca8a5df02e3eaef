/* Blocks: pairs each free with its allocation, and checks the sums against the framework's own. */
#ifndef GM_COLLECTOR_BLOCKS_H
#define GM_COLLECTOR_BLOCKS_H

#include "base/map.h"
#include "recorder/wire.h"

struct gm_feed;

struct gm_live_block {
    int64_t size, requested, stream;
    int32_t device;
    int32_t guards; /* CUDA events that must finish before it can be used again. */
    /* For holder scans. */
    int64_t event;
    uint64_t node;
    uint32_t origin;
    uint8_t role, has_module;
    bool by_paddle;
};

struct gm_blocks {
    GM_MAP(struct gm_live_block) live;    /* By address. */
    GM_MAP(struct gm_live_block) pending; /* Freed, but guarded. */
    GM_MAP(uint64_t) guarded;             /* The address that each CUDA event guards. */
};

void gm_blocks_deinit(struct gm_blocks *blocks);

/** Adds a block that was there before the recording started. */
void gm_blocks_add_initial(struct gm_feed *feed, const struct gm_wire_block_fields *block,
                           int64_t time_us);
void gm_blocks_alloc(struct gm_feed *feed, const struct gm_wire_event *event);
void gm_blocks_guard(struct gm_blocks *blocks, const struct gm_wire_guard *guard);
void gm_blocks_free(struct gm_feed *feed, const struct gm_wire_event *event);
void gm_blocks_complete(struct gm_feed *feed, const struct gm_wire_event *event);

#endif
