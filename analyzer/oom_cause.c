/* Decides why a request failed. docs/oom.md gives the rules. */
#include "analyzer/ledger.h"
#include "analyzer/oom.h"

/* The most by which the segment that a request needs may exceed it. */
#define SEGMENT_SLACK (20 * GM_MIB)
/* A driver does not hand out the last of the memory that it calls free. */
#define DRIVER_SLACK (64 * GM_MIB)
/* What a CUDA context with its kernels may take without being to blame. */
#define USUAL_CONTEXT (512 * GM_MIB)
/* For an input that does not tell the card's size. */
#define BEYOND_ANY_CARD (1024 * GM_GIB)

static int64_t share_of(const gm_shares *shares, const struct gm_growth *growth)
{
    int64_t bytes = 0;
    gm_vec_each (share, shares)
        gm_vec_each (site, &growth->sites)
            bytes += site->site == share->site ? share->bytes : 0;
    return bytes;
}

const struct gm_keeper *gm_keeper_of(const struct gm_failure *failure,
                                     const struct gm_growth *growth)
{
    gm_vec_each (keeper, &failure->keepers)
        if (growth->holder && strcmp(keeper->path, growth->holder) == 0)
            return keeper;
    return NULL;
}

int64_t gm_unplaced_bytes(const struct gm_failure *failure)
{
    int64_t bytes = 0;
    gm_vec_each (share, &failure->sites)
        bytes += share->site->place ? 0 : share->bytes;
    return bytes;
}

/* A last climb that is far longer than the released ones is in both lists, with the same blocks. */
static bool also_leaks(const struct gm_device_results *device, const struct gm_growth *climb)
{
    gm_vec_each (growth, &device->growth)
        if (growth->blame == climb->blame && 2 * growth->bytes >= climb->bytes)
            return true;
    return false;
}

static void weigh_growth(const struct gm_device_results *device, const struct gm_failure *failure,
                         struct gm_suspects *suspects)
{
    const gm_growths *lists[] = {&device->growth, &device->epoch_growth};
    int64_t most = 0;
    for (size_t i = 0; i < GM_COUNT(lists); i++) {
        gm_vec_each (growth, lists[i]) {
            if ((growth->library && !gm_is_drivers(device)) || (i && also_leaks(device, growth)))
                continue;
            int64_t held = share_of(&failure->sites, growth);
            const struct gm_keeper *keeper = gm_keeper_of(failure, growth);
            if (keeper && device->flags & GM_DEVICE_PARTIAL_HISTORY)
                held = GM_MAX(held, keeper->bytes);
            int64_t grown = GM_MIN(held, growth->bytes);
            if (!grown || (!growth->loop && growth->since_step >= failure->moment.step))
                continue;
            /* Of a site that holds much besides, only the part that grew is to blame. */
            int64_t pinned = share_of(&failure->fragmentation.pinned_by, growth);
            pinned = (int64_t)((double)pinned * (double)grown / (double)held);
            /* A tensor that is rebuilt larger also asks for all that it has grown. */
            grown *= growth->cause == GM_GROWTH_GROWING_TENSOR ? 2 : 1;
            suspects->grown += grown;
            suspects->pinned += pinned;
            if (grown > most)
                suspects->growth = growth;
            most = GM_MAX(most, grown);
        }
    }
}

struct gm_suspects gm_suspects_of(const struct gm_device_results *device,
                                  const struct gm_failure *failure)
{
    const struct gm_ledger *ledger = &failure->ledger;
    int64_t reserved = GM_MAX(failure->totals.reserved, failure->totals.allocated);
    int64_t request = failure->requested_bytes, unused = GM_MAX(failure->free_bytes, 0);
    struct gm_suspects suspects = {.available = unused};
    if (failure->limit_bytes != GM_UNKNOWN) {
        suspects.at_limit = reserved + request + SEGMENT_SLACK > failure->limit_bytes;
        suspects.available = GM_MIN(unused, GM_MAX(failure->limit_bytes - reserved, 0));
        suspects.withheld = suspects.at_limit ? unused - suspects.available : 0;
    }
    suspects.room = reserved + suspects.available;
    suspects.card_had_room = !suspects.at_limit && unused >= request + DRIVER_SLACK;
    for (int part = GM_PART_ROUNDING; part <= GM_PART_OTHER_STREAMS; part++)
        suspects.waste += gm_part(ledger, part);
    weigh_growth(device, failure, &suspects);
    return suspects;
}

const struct gm_growth *gm_oom_growth(const struct gm_device_results *device,
                                      const struct gm_failure *failure)
{
    return gm_suspects_of(device, failure).growth;
}

static int64_t rise(int64_t now, int64_t at_first)
{
    return now == GM_UNKNOWN || at_first == GM_UNKNOWN ? 0 : GM_MAX(now - at_first, 0);
}

/* A part beyond the allocator counts if it is large, or has risen since a step that fitted. */
static int64_t if_notable(const struct gm_failure *failure, int64_t bytes, int64_t at_first,
                          int64_t allowance)
{
    int64_t capacity = failure->capacity_bytes;
    bool notable =
        4 * (bytes - allowance) >= capacity || 10 * (rise(bytes, at_first) - allowance) >= capacity;
    return bytes > 0 && notable ? bytes : 0;
}

static bool ran_model_before(const struct gm_device_results *device, int64_t step)
{
    gm_vec_each (point, &device->timeline.points)
        if (point->moment.stage == GM_STAGE_FORWARD && point->moment.step + 2 <= step)
            return true;
    return false;
}

struct gm_surge gm_surge_of(const struct gm_device_results *device,
                            const struct gm_failure *failure)
{
    /* Inferred steps may be those of the set-up. */
    if (device->inferred_from && !ran_model_before(device, failure->moment.step))
        return (struct gm_surge){0};
    int64_t left = 0, peak = 0, finished = 0;
    gm_vec_each (point, &device->step_points) {
        if (point->position >= failure->moment.position)
            break;
        left = point->allocated;
        peak = GM_MAX(peak, point->peak_allocated);
        finished++;
    }
    int64_t now = failure->totals.allocated + failure->requested_bytes - left, before = peak - left;
    bool in_pass =
        failure->moment.stage == GM_STAGE_FORWARD || failure->moment.stage == GM_STAGE_BACKWARD;
    bool surges = in_pass && finished >= 2 && before > 0 && 2 * now >= 3 * before &&
                  20 * (now - before) >= failure->totals.allocated;
    return (struct gm_surge){surges ? now : 0, before};
}

struct gm_untrained gm_untrained_at(const struct gm_device_results *device,
                                    const struct gm_failure *failure)
{
    struct gm_untrained graphs = device->makeup.untrained;
    graphs.bytes = GM_MIN(graphs.bytes, failure->keepers.graph_bytes);
    bool matter = failure == gm_vec_last(&device->ooms) &&
                  failure->moment.stage == GM_STAGE_FORWARD && failure->requested_bytes > 0 &&
                  graphs.bytes / 2 >= failure->requested_bytes &&
                  10 * graphs.bytes >= failure->totals.allocated;
    return matter ? graphs : (struct gm_untrained){0};
}

/*
 * The part of the reserved memory that waste must reach. A pass of the first two steps has never
 * been through, nor has a forward pass far larger than any before, so the failed request is
 * unlikely to be the last that it needs.
 */
static int64_t waste_part(const struct gm_device_results *device, const struct gm_failure *failure)
{
    bool first = failure->moment.step <= 1 && failure->moment.stage != GM_STAGE_NONE;
    bool outsized = failure->moment.stage == GM_STAGE_FORWARD && gm_surge_of(device, failure).now;
    return first || outsized ? 4 : 10;
}

static bool graphs_outweigh(const struct gm_device_results *device,
                            const struct gm_failure *failure, int64_t bytes)
{
    struct gm_untrained graphs = gm_untrained_at(device, failure);
    return graphs.evaluates && graphs.bytes > bytes;
}

bool gm_waste_matters(const struct gm_device_results *device, const struct gm_failure *failure)
{
    if (failure->cause != GM_OOM_WORKING_SET)
        return failure->cause == GM_OOM_FRAGMENTATION || failure->cause == GM_OOM_UNKNOWN;
    struct gm_suspects suspects = gm_suspects_of(device, failure);
    return 10 * suspects.waste >= suspects.room &&
           suspects.waste + suspects.available >= failure->requested_bytes;
}

/* The bytes that speak for each cause; 0 where they are too few to be to blame. */
static void weigh(const struct gm_device_results *device, const struct gm_failure *failure,
                  const struct gm_suspects *suspects, int64_t bytes[GM_OOM_CAUSE_COUNT])
{
    const struct gm_foreign *now = &failure->foreign, *first = &failure->at_first;
    int64_t context = GM_MIN(USUAL_CONTEXT, failure->capacity_bytes / 8);
    /* A leak answers for what it pins, unless that is far more than it holds. */
    int64_t pinned = suspects->pinned <= 4 * suspects->grown ? suspects->pinned : 0;
    int64_t waste = suspects->waste - pinned;
    if (50 * suspects->grown >= failure->totals.allocated &&
        !graphs_outweigh(device, failure, 2 * suspects->grown))
        bytes[GM_OOM_GROWTH] = suspects->grown + pinned;
    if (waste_part(device, failure) * waste >= failure->totals.reserved &&
        20 * waste >= suspects->room && !graphs_outweigh(device, failure, waste))
        bytes[GM_OOM_FRAGMENTATION] = waste;
    bytes[GM_OOM_LIMIT] = suspects->withheld;
    bytes[GM_OOM_OTHER_PROCESS] = if_notable(failure, now->others, first->others, 0);
    bytes[GM_OOM_OUTSIDE_ALLOCATOR] = if_notable(failure, now->outside, first->outside, context);
    /* It is one of those two, but the input does not tell which. */
    if (now->outside == GM_UNKNOWN)
        bytes[GM_OOM_UNKNOWN] = if_notable(failure, now->all, first->all, context);
}

/* Whether the request would have fitted without those bytes. */
static bool suffices(const struct gm_failure *failure, const struct gm_suspects *suspects,
                     enum gm_oom_cause cause, int64_t bytes)
{
    bool within = cause == GM_OOM_GROWTH || cause == GM_OOM_FRAGMENTATION || cause == GM_OOM_LIMIT;
    return bytes && (within || !suspects->at_limit) &&
           bytes + suspects->available >= failure->requested_bytes;
}

/*
 * Steps that fitted before fit no more, so what has been there from the start is not to blame,
 * however large. Only waste, or memory that others have taken since, can outweigh the growth.
 */
static bool growth_prevails(const struct gm_failure *failure, const struct gm_suspects *suspects,
                            const int64_t bytes[GM_OOM_CAUSE_COUNT])
{
    const struct gm_foreign *now = &failure->foreign, *first = &failure->at_first;
    int64_t grown = bytes[GM_OOM_GROWTH];
    int64_t taken = GM_MAX(rise(now->all, first->all), rise(now->others, first->others));
    return suffices(failure, suspects, GM_OOM_GROWTH, grown) &&
           2 * grown >= bytes[GM_OOM_FRAGMENTATION] && (suspects->at_limit || grown >= taken);
}

/* The largest suspect that explains it alone, or else the largest of those that do together. */
static bool find_culprit(const struct gm_failure *failure, const struct gm_suspects *suspects,
                         const int64_t bytes[GM_OOM_CAUSE_COUNT], enum gm_oom_cause *culprit)
{
    int64_t together = 0, most = 0;
    bool found_alone = false;
    for (enum gm_oom_cause cause = 0; cause < GM_OOM_CAUSE_COUNT; cause++) {
        bool alone = suffices(failure, suspects, cause, bytes[cause]);
        together += bytes[cause];
        if (alone == found_alone ? bytes[cause] <= most : !alone)
            continue;
        *culprit = cause;
        most = bytes[cause];
        found_alone = alone;
    }
    return together && together + suspects->available >= failure->requested_bytes;
}

/* A scan at the failure tells all that a holder has, but for a graph's blocks without stacks. */
static int64_t may_also_own(const struct gm_failure *failure, const struct gm_growth *growth)
{
    int64_t bytes = gm_unplaced_bytes(failure);
    if (growth->holder && failure->keepers.count && growth->cause != GM_GROWTH_GRAPH) {
        const struct gm_keeper *keeper = gm_keeper_of(failure, growth);
        int64_t rest = keeper ? keeper->bytes - growth->bytes : 0;
        bytes = growth->cause == GM_GROWTH_GROWING_TENSOR ? rest : GM_MIN(bytes, rest);
    }
    return growth->most_untold == GM_UNKNOWN ? bytes : GM_MIN(bytes, growth->most_untold);
}

int64_t gm_older_beside_leak(const struct gm_device_results *device,
                             const struct gm_failure *failure)
{
    if (!(device->flags & GM_DEVICE_PARTIAL_HISTORY))
        return 0;
    int64_t bytes = 0;
    gm_vec_each (growth, &device->growth)
        if (!growth->harmless && !growth->loop && gm_was_under_way(growth, device->first_step))
            bytes = GM_MAX(bytes, may_also_own(failure, growth));
    return 10 * bytes >= failure->totals.allocated ? bytes : 0;
}

bool gm_is_leak_free(const struct gm_device_results *device, const struct gm_failure *failure)
{
    if ((device->aged.bytes && !device->growth.count) || gm_older_beside_leak(device, failure))
        return false;
    if (!device->growth_undecided)
        return true;
    if (device->flags & (GM_DEVICE_PARTIAL_HISTORY | GM_DEVICE_NO_HISTORY))
        return false;
    if (failure->moment.step <= 1 || device->step_points.count < 2)
        return failure->moment.step <= 1;
    const struct gm_step_point *last = gm_vec_last(&device->step_points);
    return 50 * (last->allocated - last[-1].allocated) < last->allocated;
}

static bool needs_too_much(const struct gm_device_results *device, const struct gm_failure *failure)
{
    int64_t capacity = failure->capacity_bytes;
    bool had_the_card = failure->foreign.all != GM_UNKNOWN;
    bool exceeds_card =
        capacity != GM_UNKNOWN && failure->totals.allocated + failure->requested_bytes > capacity;
    return (had_the_card || exceeds_card) && gm_is_leak_free(device, failure);
}

enum gm_oom_cause gm_oom_cause_of(const struct gm_device_results *device,
                                  const struct gm_failure *failure)
{
    int64_t request = failure->requested_bytes, capacity = failure->capacity_bytes;
    if (request == GM_UNKNOWN)
        return GM_OOM_UNKNOWN;
    if (capacity == GM_UNKNOWN ? device->index != GM_CPU && request > BEYOND_ANY_CARD
                               : request > capacity)
        return GM_OOM_SINGLE_REQUEST;
    struct gm_suspects suspects = gm_suspects_of(device, failure);
    int64_t bytes[GM_OOM_CAUSE_COUNT] = {0};
    weigh(device, failure, &suspects, bytes);
    if (growth_prevails(failure, &suspects, bytes))
        return GM_OOM_GROWTH;
    if (suspects.card_had_room)
        return GM_OOM_UNKNOWN;
    enum gm_oom_cause culprit = GM_OOM_UNKNOWN;
    if (failure->free_bytes != GM_UNKNOWN && find_culprit(failure, &suspects, bytes, &culprit))
        return culprit;
    return needs_too_much(device, failure) ? GM_OOM_WORKING_SET : GM_OOM_UNKNOWN;
}
