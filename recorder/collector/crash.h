/* Keeps a crash of the recorder from ending the job, or hiding its exit status. */
#ifndef GM_COLLECTOR_CRASH_H
#define GM_COLLECTOR_CRASH_H

#include "recorder/collector/job.h"

/** After a crash from now on, this process only passes signals on, and exits as the job does. */
void gm_outlast_crashes(struct gm_job *job);

#endif
