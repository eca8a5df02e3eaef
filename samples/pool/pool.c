#include "pool.h"

#include <gpumem.h>
#include <stdlib.h>

enum {
    PAGE = 64 << 10,
    PAGES = 256, /* In a segment. */
    SEGMENTS = 16
};

static struct segment {
    char *memory;
    size_t lengths[PAGES]; /* In pages, at each block's first page; else 0. */
} segments[SEGMENTS];

/* With cudaMalloc in place of malloc, give the GPU's number in place of GPUMEM_CPU. */
static int grow(struct segment *segment)
{
    gpumem_skip_frames("pool.c"); /* Blame those who call the pool. */
    segment->memory = (char *)malloc((size_t)PAGE * PAGES);
    if (segment->memory)
        gpumem_segment_alloc(GPUMEM_CPU, segment->memory, (size_t)PAGE * PAGES);
    return segment->memory != NULL;
}

static char *take_pages(struct segment *segment, size_t pages)
{
    for (size_t start = 0, at = 0; at < PAGES;) {
        if (segment->lengths[at]) {
            start = at += segment->lengths[at];
        } else if (++at - start == pages) {
            segment->lengths[start] = pages;
            return segment->memory + start * PAGE;
        }
    }
    return NULL;
}

void *pool_alloc(size_t size)
{
    size_t pages = (size + PAGE - 1) / PAGE;
    for (int i = 0; i < SEGMENTS && (segments[i].memory || grow(&segments[i])); i++) {
        char *block = take_pages(&segments[i], pages);
        if (block) {
            gpumem_alloc(GPUMEM_CPU, block, pages * PAGE);
            return block;
        }
    }
    gpumem_alloc_failed(GPUMEM_CPU, size);
    return NULL;
}

void pool_free(void *block)
{
    gpumem_free(GPUMEM_CPU, block);
    for (int i = 0; i < SEGMENTS && segments[i].memory; i++) {
        size_t page = ((size_t)block - (size_t)segments[i].memory) / PAGE;
        if (page < PAGES)
            segments[i].lengths[page] = 0;
    }
}
