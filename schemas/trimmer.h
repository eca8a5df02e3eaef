/*
 * Keeps a growing run file within a size, by dropping its oldest events and what only they need.
 * The file changes only at a commit, so one that is fitted before each commit is never too large.
 */
#ifndef GM_SCHEMAS_TRIMMER_H
#define GM_SCHEMAS_TRIMMER_H

#include "schemas/live.h"
#include "schemas/writer.h"

/** Zeroed but for `live.run`, which is the writer's run, it is ready. */
struct gm_trimmer {
    struct gm_live live;
    int64_t oom_us; /* The time of the latest OOM, whose samples are spared. */
};

void gm_trimmer_deinit(struct gm_trimmer *trimmer);

/**
 * Syncs the writer and makes the file at most `wanted` bytes, as far as the newest events allow.
 * To be within `most`, those go too, and it is an error if that is not enough.
 */
struct gm_error *gm_trimmer_fit(struct gm_trimmer *trimmer, struct gm_writer *writer,
                                int64_t wanted, int64_t most);

/** As gm_writer_change_origin(), also for a segment whose event has been dropped. */
struct gm_error *gm_trimmer_change_origin(struct gm_trimmer *trimmer, struct gm_writer *writer,
                                          int64_t event, uint32_t origin);

#endif
