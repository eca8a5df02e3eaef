/* The loader's and the driver's own functions. Nothing here loads or starts the driver. */
#ifndef GM_DRIVER_REAL_H
#define GM_DRIVER_REAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef void *gm_dlsym_type(void *handle, const char *name);

/** It works before any constructor has run. */
gm_dlsym_type *gm_real_dlsym(void);

/** The definition that one of this library's exports hides, or NULL. */
void *gm_next_symbol(const char *name);

/** What the hooks ask the driver. A function that it lacks fails. */
struct gm_questions {
    int (*current_context)(void **context);
    int (*current_device)(int *device);
    int (*memory_info)(size_t *free_bytes, size_t *total_bytes);
    int (*pointer_attribute)(void *value, int attribute, uint64_t address);
    int (*pool_attribute)(void *pool, int attribute, void *value);
    int (*is_capturing)(void *stream, int *status);
    int (*primary_state)(int device, unsigned *flags, int *active);
    int (*retain_primary)(void **context, int device);
    int (*release_primary)(int device);
};

const struct gm_questions *gm_ask_driver(void);

#endif
