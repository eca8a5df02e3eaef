#include "recorder/collector/feed.h"

void gm_blocks_deinit(struct gm_blocks *blocks)
{
    gm_map_deinit(&blocks->live);
    gm_map_deinit(&blocks->pending);
    gm_map_deinit(&blocks->guarded);
}

static struct gm_event emit(struct gm_feed *feed, struct gm_origin origin, int64_t time_us,
                            uint64_t address, const struct gm_live_block *block)
{
    origin.device = gm_feed_tally(feed, block->device)->outcome.device;
    origin.stream = block->stream;
    return gm_feed_emit(feed, origin,
                        (struct gm_event){.time_us = time_us,
                                          .address = address,
                                          .size = block->size,
                                          .requested = GM_MIN(block->requested, block->size)});
}

static void check_totals(struct gm_feed *feed, const struct gm_wire_event *event)
{
    if (event->allocated < 0)
        return;
    struct gm_tally *tally = gm_feed_tally(feed, event->device);
    struct gm_device *device = &feed->store->run->devices.at[tally->outcome.device];
    if (tally->gaining_thread == event->header.thread)
        tally->gaining_thread = 0;
    /* Each framework counts only its own. */
    bool by_paddle = event->by_paddle;
    int64_t allocated =
        by_paddle ? tally->paddle.allocated : tally->allocated - tally->paddle.allocated;
    int64_t reserved =
        by_paddle ? tally->paddle.reserved : tally->reserved - tally->paddle.reserved;
    int64_t gap = llabs(event->allocated - allocated);
    /* The allocator lets other threads in while the driver makes a segment. */
    if (!tally->gaining_thread && !(device->flags & GM_DEVICE_NO_SEGMENTS))
        gap = GM_MAX(gap, llabs(event->reserved - reserved));
    device->largest_mismatch = GM_MAX(device->largest_mismatch, gap);
    device->reported_peak_allocated = GM_MAX(device->reported_peak_allocated, event->allocated);
    if (!(device->flags & GM_DEVICE_NO_SEGMENTS))
        device->reported_peak_reserved = GM_MAX(device->reported_peak_reserved, event->reserved);
}

/* `sign` is 1 for a block that comes, and -1 for one that goes. */
static void count(struct gm_feed *feed, const struct gm_live_block *block, int sign)
{
    struct gm_tally *tally = gm_feed_tally(feed, block->device);
    tally->allocated += sign * block->size;
    tally->paddle.allocated += block->by_paddle ? sign * block->size : 0;
    tally->outcome.peak_allocated = GM_MAX(tally->outcome.peak_allocated, tally->allocated);
    if (sign > 0)
        gm_paddle_share_review(feed, tally);
}

static void add(struct gm_feed *feed, struct gm_origin origin, int64_t time_us, uint64_t address,
                struct gm_live_block block)
{
    if (block.size <= 0)
        return;
    struct gm_live_block *slot = gm_map_put(&feed->blocks.live, address);
    if (slot->size) /* Its free was lost. */
        count(feed, slot, -1);
    *slot = block;
    count(feed, &block, 1);
    struct gm_event event = emit(feed, origin, time_us, address, &block);
    slot->event = event.id;
    slot->origin = event.origin;
    if (origin.native_stack) { /* Holder scans group blocks alike with and without --native. */
        origin = feed->store->run->origins.at[event.origin];
        origin.native_stack = 0;
        slot->origin = gm_run_origin(feed->store->run, origin);
    }
}

void gm_blocks_add_initial(struct gm_feed *feed, const struct gm_wire_block_fields *block,
                           int64_t time_us)
{
    struct gm_origin origin = {
        .thread = GM_UNKNOWN, .kind = GM_EVENT_INITIAL_BLOCK, .process = feed->process};
    add(feed, origin, time_us, (uint64_t)block->address,
        (struct gm_live_block){.size = block->size,
                               .requested = block->requested,
                               .stream = block->stream,
                               .device = (int32_t)block->device,
                               .by_paddle = block->by_paddle});
}

void gm_blocks_alloc(struct gm_feed *feed, const struct gm_wire_event *event)
{
    add(feed, gm_feed_origin(feed, event), event->time_us, event->address,
        (struct gm_live_block){.size = event->size,
                               .requested = event->requested,
                               .stream = event->stream,
                               .device = event->device,
                               .node = event->node,
                               .by_paddle = event->by_paddle});
    check_totals(feed, event);
}

void gm_blocks_guard(struct gm_blocks *blocks, const struct gm_wire_guard *guard)
{
    struct gm_live_block *block = gm_map_find(&blocks->live, guard->address);
    if (block) {
        block->guards++;
        *gm_map_put(&blocks->guarded, guard->cuda_event) = guard->address;
    }
}

/* A block that is not known was made before a fork, or was not found at a late start. */
void gm_blocks_free(struct gm_feed *feed, const struct gm_wire_event *event)
{
    struct gm_live_block *block = gm_map_find(&feed->blocks.live, event->address);
    if (block) {
        struct gm_origin origin = gm_feed_origin(feed, event);
        if (block->guards) {
            origin.flags |= GM_ORIGIN_DELAYED;
            *gm_map_put(&feed->blocks.pending, event->address) = *block;
        }
        count(feed, block, -1);
        emit(feed, origin, event->time_us, event->address, block);
        gm_map_erase(&feed->blocks.live, block);
    }
    check_totals(feed, event);
}

void gm_blocks_complete(struct gm_feed *feed, const struct gm_wire_event *event)
{
    struct gm_blocks *blocks = &feed->blocks;
    uint64_t *guarded = gm_map_find(&blocks->guarded, event->address);
    if (!guarded)
        return;
    uint64_t address = *guarded;
    gm_map_erase(&blocks->guarded, guarded);
    struct gm_live_block *block = gm_map_find(&blocks->pending, address);
    if (block && --block->guards == 0) {
        emit(feed, gm_feed_origin(feed, event), event->time_us, address, block);
        gm_map_erase(&blocks->pending, block);
    }
}
