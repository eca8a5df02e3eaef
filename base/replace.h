/*
 * Writes a file whole or not at all: under another name, which takes the place of the real one at
 * the end. It is removed also if the program is interrupted or exits. One file at a time.
 */
#ifndef GM_BASE_REPLACE_H
#define GM_BASE_REPLACE_H

#include "base/error.h"

/** The path without links, also where its last part does not exist yet. NULL sets errno. */
char *gm_resolve_path(const char *path);

typedef struct gm_error *gm_file_maker(const char *path, const void *context);

/**
 * Has `make` create a file, and puts it at `target`, with the permissions of any file there. A link
 * at `target` is replaced, not followed. Errors do not name the path.
 */
struct gm_error *gm_replace_file(const char *target, gm_file_maker *make, const void *context);

#endif
