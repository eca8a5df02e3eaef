/* Paddle's part of a device's memory. PyTorch may be in the same process, and have the rest. */
#ifndef GM_COLLECTOR_PADDLE_SHARE_H
#define GM_COLLECTOR_PADDLE_SHARE_H

#include <stdint.h>

struct gm_feed;
struct gm_tally;

struct gm_paddle_share {
    int64_t allocated, reserved;
    int64_t peak, peak_of_rest;
};

/** Sets the device's flags from the share, after a new block has been counted. */
void gm_paddle_share_review(struct gm_feed *feed, struct gm_tally *tally);
/** Notes a request of Paddle's that failed, which may be the device's first. */
void gm_paddle_share_note_failure(struct gm_feed *feed, const struct gm_tally *tally);

#endif
