#include "recorder/collector/feed.h"

#include <stdio.h>

/* Every page of an expandable segment starts at a multiple of this from the range's start. */
enum {
    PAGE_UNIT = 2 << 20
};

void gm_segments_deinit(struct gm_segments *segments)
{
    gm_map_deinit(&segments->known);
}

void gm_segments_flush(struct gm_feed *feed)
{
    struct gm_event *range = &feed->segments.range;
    if (!range->size)
        return;
    int64_t id = gm_store_add_event(feed->store, *range);
    for (int64_t offset = 0; offset < range->size; offset += PAGE_UNIT) {
        struct gm_known_segment *page =
            gm_map_find(&feed->segments.known, range->address + (uint64_t)offset);
        if (page && !page->event)
            page->event = id;
    }
    range->size = 0;
}

/* The driver is called once for each page; those of one call of the allocator are one event. */
static void emit(struct gm_feed *feed, uint32_t origin, const struct gm_wire_event *event,
                 int64_t size)
{
    struct gm_event *range = &feed->segments.range;
    if (range->size && range->origin == origin &&
        range->address + (uint64_t)range->size == event->address) {
        range->size += size;
        return;
    }
    gm_segments_flush(feed);
    *range = (struct gm_event){.time_us = event->time_us,
                               .address = event->address,
                               .size = size,
                               .requested = GM_UNKNOWN,
                               .origin = origin};
    if (event->kind == GM_EVENT_SEGMENT_ALLOC || event->kind == GM_EVENT_SEGMENT_FREE)
        gm_segments_flush(feed);
}

static void count_gain(struct gm_tally *tally, int64_t size)
{
    tally->reserved += size;
    tally->outcome.peak_reserved = GM_MAX(tally->outcome.peak_reserved, tally->reserved);
}

uint32_t gm_segments_pool(struct gm_feed *feed, const struct gm_wire_block_fields *block)
{
    char name[48];
    if (!block->pool[0] && !block->pool[1])
        return 0;
    snprintf(name, sizeof(name), "%lld,%lld", (long long)block->pool[0], (long long)block->pool[1]);
    return gm_run_string(feed->store->run, name);
}

void gm_segments_add_initial(struct gm_feed *feed, const struct gm_wire_block_fields *block,
                             int64_t time_us)
{
    struct gm_tally *tally = gm_feed_tally(feed, (int)block->device);
    struct gm_origin origin = {
        .stream = block->stream,
        .thread = GM_UNKNOWN,
        .kind = GM_EVENT_INITIAL_SEGMENT,
        .flags = block->expandable ? GM_ORIGIN_EXPANDABLE : 0,
        .process = feed->process,
        .device = tally->outcome.device,
        .pool = gm_segments_pool(feed, block),
    };
    struct gm_event event = {.time_us = time_us,
                             .address = (uint64_t)block->segment_address,
                             .size = block->segment_size,
                             .requested = GM_UNKNOWN};
    event = gm_feed_emit(feed, origin, event);
    struct gm_known_segment segment = {event.size, event.id, event.origin, (int32_t)block->device};
    count_gain(tally, event.size);
    for (int64_t offset = 0; offset < (block->expandable ? event.size : 1); offset += PAGE_UNIT)
        *gm_map_put(&feed->segments.known, event.address + (uint64_t)offset) = segment;
}

void gm_segments_gain(struct gm_feed *feed, const struct gm_wire_event *event)
{
    if (event->size <= 0)
        return;
    struct gm_tally *tally = gm_feed_tally(feed, event->device);
    struct gm_origin origin = gm_feed_origin(feed, event);
    origin.device = tally->outcome.device;
    origin.flags = event->kind == GM_EVENT_SEGMENT_MAP ? GM_ORIGIN_EXPANDABLE
                                                       : origin.flags & GM_ORIGIN_PADDLE;
    tally->paddle.reserved += origin.flags & GM_ORIGIN_PADDLE ? event->size : 0;
    uint32_t id = gm_run_origin(feed->store->run, origin);
    count_gain(tally, event->size);
    tally->gaining_thread = event->header.thread;
    if (feed->segments.range.origin != id)
        gm_segments_flush(feed);
    *gm_map_put(&feed->segments.known, event->address) =
        (struct gm_known_segment){event->size, 0, id, event->device};
    emit(feed, id, event, event->size);
}

/* PyTorch also gives back memory that was never the caching allocator's. */
void gm_segments_release(struct gm_feed *feed, const struct gm_wire_event *event)
{
    struct gm_known_segment *segment = gm_map_find(&feed->segments.known, event->address);
    if (!segment)
        return;
    struct gm_origin made = feed->store->run->origins.at[segment->origin];
    struct gm_origin origin = gm_feed_origin(feed, event);
    origin.device = made.device;
    origin.stream = made.stream;
    origin.flags = made.flags;
    origin.pool = made.pool;
    int64_t size = event->size > 0 ? event->size : segment->size;
    struct gm_tally *tally = gm_feed_tally(feed, segment->device);
    tally->reserved -= size;
    tally->paddle.reserved -= made.flags & GM_ORIGIN_PADDLE ? size : 0;
    gm_map_erase(&feed->segments.known, segment);
    emit(feed, gm_run_origin(feed->store->run, origin), event, size);
}

void gm_segments_set_pool(struct gm_feed *feed, const struct gm_wire_block_fields *block)
{
    struct gm_run *run = feed->store->run;
    uint32_t pool = gm_segments_pool(feed, block);
    gm_segments_flush(feed);
    for (int64_t offset = 0; offset < (block->expandable ? block->segment_size : 1);
         offset += PAGE_UNIT) {
        struct gm_known_segment *segment =
            gm_map_find(&feed->segments.known, (uint64_t)block->segment_address + (uint64_t)offset);
        if (!segment || run->origins.at[segment->origin].pool == pool)
            continue;
        struct gm_origin origin = run->origins.at[segment->origin];
        origin.pool = pool;
        segment->origin = gm_run_origin(run, origin);
        gm_store_change_origin(feed->store, segment->event, segment->origin);
    }
}
