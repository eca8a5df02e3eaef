/* Tells the user's own code from everything else, by a file's path. */
#ifndef GM_SCHEMAS_OWNER_H
#define GM_SCHEMAS_OWNER_H

#include "schemas/run.h"

/** Whose a Python file is. Takes POSIX and Windows paths. */
enum gm_owner gm_owner_of(const char *file);

/** Whose a shared library or a program is. */
enum gm_owner gm_owner_of_library(const char *path);
/** Whose a C or C++ function is. `file` is its source, or "" if that is unknown. */
enum gm_owner gm_owner_of_native(const char *library, const char *file, const char *function);

/** The part of a path below site-packages or the standard library's folder; else the whole. */
const char *gm_import_path(const char *file);

#endif
