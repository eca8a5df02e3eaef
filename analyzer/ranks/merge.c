#include "analyzer/ranks/merge.h"

#define MOVE_ALL(to, from)                                                                         \
    do {                                                                                           \
        gm_vec_each (item, from)                                                                   \
            gm_vec_push(to, *item);                                                                \
        (from)->count = 0;                                                                         \
    } while (0)

/* Objects keep their addresses, so nothing that points to them needs to change. */
void gm_results_merge(struct gm_results *results, struct gm_results *part)
{
    gm_vec_each (place, &part->places)
        (*place)->id += (uint32_t)results->places.count;
    gm_vec_each (site, &part->sites)
        (*site)->id += (uint32_t)results->sites.count;
    gm_vec_each (process, &part->processes)
        (*process)->input += results->inputs.count;
    gm_vec_each (device, &part->devices)
        (*device)->input += results->inputs.count;
    MOVE_ALL(&results->places, &part->places);
    MOVE_ALL(&results->sites, &part->sites);
    MOVE_ALL(&results->processes, &part->processes);
    MOVE_ALL(&results->devices, &part->devices);
    MOVE_ALL(&results->inputs, &part->inputs);
    MOVE_ALL(&results->logs, &part->logs);
    MOVE_ALL(&results->findings, &part->findings);
    gm_vec_extend(&results->strings.items, 1);
    MOVE_ALL(&results->strings.items, &part->strings.items);

    results->complete &= part->complete;
    results->standin |= part->standin;
    results->dropped_events += part->dropped_events;
    results->trimmed_events += part->trimmed_events;
    if (part->chosen_steps)
        results->chosen_steps = gm_results_text(results, part->chosen_steps);
    gm_results_destroy(part);
}
