/* Finds the library on whose behalf the thread calls the driver. */
#ifndef GM_DRIVER_CALLER_H
#define GM_DRIVER_CALLER_H

#include <stdbool.h>

struct gm_caller {
    const char *file;          /* The loader's own string; "" for Python code, or if unknown. */
    bool in_caching_allocator; /* PyTorch's. */
};

struct gm_caller gm_find_caller(void);

#endif
