/* What a stream of events leaves behind: all that is needed to go on without those events. */
#ifndef GM_SCHEMAS_LIVE_H
#define GM_SCHEMAS_LIVE_H

#include "schemas/run.h"

typedef GM_VEC(struct gm_event) gm_events;

/** Zeroed but for `run`, it is empty. */
struct gm_live {
    struct gm_run *run;
    GM_VEC(struct gm_live_device) devices;
    GM_VEC(int64_t) gone; /* Ids that were handed out and no longer stand for anything. */
};

void gm_live_deinit(struct gm_live *live);

/** Takes in the next event, and counts it in its device's `trimmed`. */
void gm_live_add(struct gm_live *live, const struct gm_event *event);
/** Gives another origin to what is left of a segment. */
void gm_live_change_origin(struct gm_live *live, int64_t event, uint32_t origin);

/**
 * Appends, in the order of their ids, the events that have come to stand for the state since the
 * last call, or have changed. Blocks and segments are initial events with the ids that made them.
 */
void gm_live_hand_out(struct gm_live *live, gm_events *events);

#endif
