/* What a leak had gathered before a partial history began. */
#include "analyzer/growth.h"
#include "analyzer/oom.h"
#include "analyzer/shares.h"

#define LEEWAY 1.5 /* Batches vary in size. */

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

/* What it would have gained at its present pace in all the allocations before a late start. */
static int64_t most_before(const struct gm_census *census, const struct gm_device_results *device,
                           const struct gm_growth *growth)
{
    const struct gm_run *run = census->stacks->run;
    const char *fact = gm_results_format(census->stacks->results, "%s%s",
                                         GM_FACT_ALLOCATIONS_BEFORE, device->label);
    int64_t before = gm_run_amount(run, run->devices.at[census->device].process, fact);
    if (before == GM_UNKNOWN || !device->allocations)
        return GM_UNKNOWN;
    double most = LEEWAY * (double)growth->bytes * (double)before / (double)device->allocations;
    return (int64_t)GM_MIN(most, (double)GM_MAX_SIZE);
}

/* Far more than the leak can have gained was put there beforehand, and hides what it did gain. */
static int64_t within_reach(int64_t older, int64_t most)
{
    return older / 2 <= most ? GM_MIN(older, most) : 0;
}

/* A rebuilt tensor may have started large. With nothing to bound it, only a failed rebuild counts.
 */
static int64_t older_part_of_tensor(const struct gm_failure *failure,
                                    const struct gm_growth *growth, int64_t most)
{
    if (!failure)
        return 0;
    if (most != GM_UNKNOWN && growth->series.count)
        return within_reach(*gm_vec_last(&growth->series) - growth->bytes, most);
    return failure->site == growth->blame ? failure->requested_bytes - growth->bytes : 0;
}

/*
 * After a late start the older blocks have no stacks, and only their holder ties them to the leak.
 * A container may have been filled beforehand. With nothing else to bound the gain, an item counts
 * for no more than a period's.
 */
static int64_t older_in_holder(const struct gm_failure *failure, const struct gm_growth *growth,
                               int64_t most)
{
    const struct gm_keeper *keeper = failure ? gm_keeper_of(failure, growth) : NULL;
    if (!keeper)
        return 0;
    int64_t older = GM_MIN(keeper->bytes - growth->bytes, gm_unplaced_bytes(failure));
    if (most != GM_UNKNOWN)
        return within_reach(older, most);
    double by_items = LEEWAY * (double)keeper->items * (double)growth->bytes_per_step *
                      (double)growth->period_steps;
    bool is_chain = growth->cause == GM_GROWTH_GRAPH && keeper->items == GM_UNKNOWN;
    return is_chain || (double)keeper->bytes <= by_items ? older : 0;
}

void gm_growth_add_earlier(const struct gm_growth_scan *scan,
                           const struct gm_device_results *device,
                           const struct gm_growth_evidence *evidence, struct gm_growth *growth)
{
    growth->most_untold = GM_UNKNOWN;
    if (!(device->flags & GM_DEVICE_PARTIAL_HISTORY) || device->trimmed.events ||
        !gm_was_under_way(growth, 0))
        return;
    const struct gm_failure *failure = device->ooms.count ? gm_vec_last(&device->ooms) : NULL;
    bool rebuilt = growth->cause == GM_GROWTH_GROWING_TENSOR;
    int64_t seen = growth->bytes, most = most_before(scan->census, device, growth);
    int64_t older = rebuilt ? older_part_of_tensor(failure, growth, most)
                            : older_alike(scan->heap->stacks, evidence);
    if (growth->series.count)
        older = GM_MIN(older, *gm_vec_last(&growth->series) - growth->bytes);
    growth->bytes += GM_MAX(older, 0);
    if (!rebuilt)
        growth->bytes += GM_MAX(older_in_holder(failure, growth, most), 0);
    if (most != GM_UNKNOWN)
        growth->most_untold = GM_MAX(seen + most - growth->bytes, 0);
}
