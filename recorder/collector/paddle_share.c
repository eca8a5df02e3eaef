#include "recorder/collector/feed.h"

void gm_paddle_share_review(struct gm_feed *feed, struct gm_tally *tally)
{
    struct gm_paddle_share *share = &tally->paddle;
    uint32_t *flags = &feed->store->run->devices.at[tally->outcome.device].flags;
    share->peak = GM_MAX(share->peak, share->allocated);
    share->peak_of_rest = GM_MAX(share->peak_of_rest, tally->allocated - share->allocated);
    *flags &= ~(uint32_t)GM_DEVICE_PADDLE;
    *flags |= share->peak > share->peak_of_rest ? GM_DEVICE_PADDLE : 0;
    /* Chunks from before a late start are not seen, nor those of Paddle's other GPU allocators. */
    if (share->allocated > share->reserved)
        *flags |= GM_DEVICE_NO_SEGMENTS;
}

void gm_paddle_share_note_failure(struct gm_feed *feed, const struct gm_tally *tally)
{
    if (!tally->paddle.peak_of_rest)
        feed->store->run->devices.at[tally->outcome.device].flags |= GM_DEVICE_PADDLE;
}
