/* What a leak had gathered before a partial history began. */
#include "analyzer/growth.h"
#include "analyzer/oom.h"
#include "analyzer/shares.h"

/* The blocks from before the history that were made by the very stacks that leak. */
static int64_t older_alike(const struct gm_stacks *stacks,
                           const struct gm_growth_evidence *evidence)
{
    GM_MAP(bool) leaking = {0};
    gm_vec_each (block, &evidence->survivors)
        *gm_map_put(&leaking, gm_extent_origin(stacks, block)->stack) = true;
    int64_t bytes = 0;
    gm_vec_each (block, evidence->live) {
        const struct gm_origin *origin = gm_extent_origin(stacks, block);
        uint32_t stack = origin->stack;
        if (stack && origin->kind == GM_EVENT_INITIAL_BLOCK && gm_map_find(&leaking, stack))
            bytes += block->size;
    }
    gm_map_deinit(&leaking);
    return bytes;
}

void gm_growth_add_earlier(const struct gm_growth_scan *scan,
                           const struct gm_device_results *device,
                           const struct gm_growth_evidence *evidence, struct gm_growth *growth)
{
    if (!(device->flags & GM_DEVICE_PARTIAL_HISTORY) || device->trimmed.events ||
        growth->since_step > growth->period_steps + 1)
        return;
    int64_t older = older_alike(scan->heap->stacks, evidence);
    if (growth->series.count) {
        int64_t rest = GM_MAX(*gm_vec_last(&growth->series) - growth->bytes, 0);
        bool rebuilt = growth->cause == GM_GROWTH_GROWING_TENSOR && growth->blame->place;
        older = rebuilt ? rest : GM_MIN(older, rest);
    }
    growth->bytes += older;
    /* After a late start the older blocks have no stacks, and only their holder ties them to it. */
    if (device->ooms.count)
        growth->bytes =
            GM_MAX(growth->bytes, gm_kept_by_holder(gm_vec_last(&device->ooms), growth));
}
