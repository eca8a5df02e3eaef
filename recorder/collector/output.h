/* Chooses the file to record into. */
#ifndef GM_COLLECTOR_OUTPUT_H
#define GM_COLLECTOR_OUTPUT_H

#include "base/error.h"

#include <stdbool.h>

/**
 * Expands the pattern of -o and creates an empty file under that name; if it is taken and may not
 * be overwritten, under the next free one, which is announced. The caller frees *path. On failure,
 * *disk_refuses is set if the folder is there, but full or read-only.
 */
struct gm_error *gm_output_claim(const char *pattern, bool overwrite, char **path,
                                 bool *disk_refuses);

/** This host's name. */
const char *gm_host_name(void);

#endif
