/* A small allocator that cuts blocks from large segments, as GPU allocators do. */
#ifndef POOL_H
#define POOL_H

#include <stddef.h>

/** NULL when the pool's 256 MiB are used up. */
void *pool_alloc(size_t size);
void pool_free(void *block);

#endif
