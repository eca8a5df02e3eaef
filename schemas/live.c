#include "schemas/live.h"

enum shelf {
    BLOCKS,   /* By address. */
    SEGMENTS, /* By address. */
    LATEST,   /* Settings and totals, by what they replace. */
    SHELF_COUNT
};

struct item {
    struct gm_event event;
    int64_t made_by; /* The id of the event, which a piece of a mapped range may not have. */
    bool pending, handed_out, changed;
};

struct gm_live_device {
    GM_MAP(struct item) shelves[SHELF_COUNT];
    int64_t allocated, reserved;
};

void gm_live_deinit(struct gm_live *live)
{
    gm_vec_each (device, &live->devices)
        for (int shelf = 0; shelf < SHELF_COUNT; shelf++)
            gm_map_deinit(&device->shelves[shelf]);
    gm_vec_deinit(&live->devices);
    gm_vec_deinit(&live->gone);
}

static void count(struct gm_live_device *device, enum shelf shelf, const struct item *item,
                  int64_t sign)
{
    if (shelf == SEGMENTS)
        device->reserved += sign * item->event.size;
    else if (shelf == BLOCKS && !item->pending)
        device->allocated += sign * item->event.size;
}

static void retire(struct gm_live *live, struct gm_live_device *device, enum shelf shelf,
                   const struct item *item)
{
    count(device, shelf, item, -1);
    if (item->handed_out)
        gm_vec_push(&live->gone, item->event.id);
}

static void put(struct gm_live *live, struct gm_live_device *device, enum shelf shelf, uint64_t key,
                struct item item)
{
    struct item *slot = gm_map_put(&device->shelves[shelf], key);
    retire(live, device, shelf, slot);
    *slot = item;
    slot->handed_out = false;
    count(device, shelf, slot, 1);
}

static void take(struct gm_live *live, struct gm_live_device *device, enum shelf shelf,
                 uint64_t key)
{
    struct item *item = gm_map_find(&device->shelves[shelf], key);
    if (item) {
        retire(live, device, shelf, item);
        gm_map_erase(&device->shelves[shelf], item);
    }
}

static void delay(struct gm_live_device *device, uint64_t address)
{
    struct item *block = gm_map_find(&device->shelves[BLOCKS], address);
    if (block) {
        count(device, BLOCKS, block, -1);
        block->pending = block->changed = true;
    }
}

/* A hole in a range leaves two pieces. The second takes the id of the event that made the hole. */
static void unmap(struct gm_live *live, struct gm_live_device *device, const struct gm_event *hole)
{
    uint64_t start = hole->address, end = start + (uint64_t)hole->size;
    GM_VEC(struct item) touched = {0};
    gm_map_each (range, &device->shelves[SEGMENTS])
        if (range->event.address < end &&
            range->event.address + (uint64_t)range->event.size > start)
            gm_vec_push(&touched, *range);
    gm_vec_each (range, &touched) {
        range->event.requested = GM_UNKNOWN;
        struct item before = *range, after = *range;
        take(live, device, SEGMENTS, range->event.address);
        before.event.size = (int64_t)(start - range->event.address);
        after.event.address = end;
        after.event.size = (int64_t)(range->event.address + (uint64_t)range->event.size - end);
        if (before.event.size > 0) {
            put(live, device, SEGMENTS, before.event.address, before);
            after.event.id = hole->id;
        }
        if (after.event.size > 0)
            put(live, device, SEGMENTS, end, after);
    }
    gm_vec_deinit(&touched);
}

static void apply(struct gm_live *live, struct gm_live_device *device, const struct gm_event *event,
                  const struct gm_origin *origin)
{
    bool delayed = origin->flags & GM_ORIGIN_DELAYED;
    struct item item = {.event = *event, .made_by = event->id, .pending = delayed};
    switch ((enum gm_event_kind)origin->kind) {
    case GM_EVENT_ALLOC:
    case GM_EVENT_INITIAL_BLOCK:
        put(live, device, BLOCKS, event->address, item);
        break;
    case GM_EVENT_FREE:
    case GM_EVENT_FREE_COMPLETED:
        if (delayed && origin->kind == GM_EVENT_FREE)
            delay(device, event->address);
        else
            take(live, device, BLOCKS, event->address);
        break;
    case GM_EVENT_SEGMENT_ALLOC:
    case GM_EVENT_SEGMENT_MAP:
    case GM_EVENT_INITIAL_SEGMENT:
        put(live, device, SEGMENTS, event->address, item);
        break;
    case GM_EVENT_SEGMENT_FREE:
        take(live, device, SEGMENTS, event->address);
        break;
    case GM_EVENT_SEGMENT_UNMAP:
        unmap(live, device, event);
        break;
    case GM_EVENT_SETTINGS: /* Each names only some of the settings. */
        put(live, device, LATEST, (uint64_t)origin->process << 32 | origin->detail, item);
        break;
    case GM_EVENT_RESERVED_TOTAL:
        device->reserved = event->size;
        put(live, device, LATEST, origin->kind, item);
        break;
    case GM_EVENT_MEMORY_FRACTION:
        put(live, device, LATEST, origin->kind, item);
        break;
    case GM_EVENT_OOM:
    case GM_EVENT_EMPTY_CACHE:
    case GM_EVENT_KIND_COUNT:
        break;
    }
}

void gm_live_add(struct gm_live *live, const struct gm_event *event)
{
    const struct gm_origin *origin = &live->run->origins.at[event->origin];
    if (origin->device >= live->devices.count)
        gm_vec_extend(&live->devices, origin->device + 1);
    struct gm_live_device *device = &live->devices.at[origin->device];
    apply(live, device, event, origin);
    if (!origin->device)
        return;
    struct gm_trimmed *trimmed = &live->run->devices.at[origin->device].trimmed;
    trimmed->events++;
    trimmed->allocations += origin->kind == GM_EVENT_ALLOC;
    trimmed->ooms += origin->kind == GM_EVENT_OOM;
    trimmed->peak_reserved = GM_MAX(trimmed->peak_reserved, device->reserved);
    if (device->allocated > trimmed->peak_allocated) {
        trimmed->peak_allocated = device->allocated;
        trimmed->peak_event = event->id;
    }
}

void gm_live_change_origin(struct gm_live *live, int64_t event, uint32_t origin)
{
    uint32_t device = live->run->origins.at[origin].device;
    if (device >= live->devices.count)
        return;
    gm_map_each (segment, &live->devices.at[device].shelves[SEGMENTS]) {
        if (segment->made_by == event) {
            segment->event.origin = origin;
            segment->changed = true;
        }
    }
}

static struct gm_event hand_out(struct gm_run *run, enum shelf shelf, struct item *item)
{
    item->handed_out = true;
    item->changed = false;
    struct gm_event event = item->event;
    struct gm_origin origin = run->origins.at[event.origin];
    if (shelf != LATEST)
        origin.kind = shelf == BLOCKS ? GM_EVENT_INITIAL_BLOCK : GM_EVENT_INITIAL_SEGMENT;
    origin.flags |= item->pending ? GM_ORIGIN_DELAYED : 0;
    event.origin = gm_run_origin(run, origin);
    return event;
}

static int by_id(const void *left, const void *right)
{
    const struct gm_event *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

void gm_live_hand_out(struct gm_live *live, gm_events *events)
{
    gm_vec_each (device, &live->devices)
        for (enum shelf shelf = 0; shelf < SHELF_COUNT; shelf++)
            gm_map_each (item, &device->shelves[shelf])
                if (!item->handed_out || item->changed)
                    gm_vec_push(events, hand_out(live->run, shelf, item));
    gm_vec_sort(events, by_id);
}
