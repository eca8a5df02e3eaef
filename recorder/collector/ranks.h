/*
 * Which rank a process is. Variables are inherited, so one that is set proves little: a launcher
 * has its scheduler's, and a worker its parent's. docs/ranks.md gives the rules.
 */
#ifndef GM_COLLECTOR_RANKS_H
#define GM_COLLECTOR_RANKS_H

#include "schemas/run.h"

/** Notes which recorded process, if any, started a new one. */
void gm_ranks_add_process(struct gm_run *run, uint32_t process);
/** Whether a fact of that name can change a rank. */
bool gm_ranks_depend_on(const char *fact);
/** Works out the process's rank from its facts so far, and whether its starter is a launcher. */
void gm_ranks_settle(struct gm_run *run, uint32_t process);
/** The rank in the recorder's own variables, or GM_UNKNOWN. */
int64_t gm_own_rank(void);

#endif
