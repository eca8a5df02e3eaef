/* Stands for NCCL, JAX and the like, under their files' names. Like them, it links to no CUDA. */
#include "driver.h"

/* Returns the first of `count` blocks, or 0. */
uint64_t take(size_t mib, int count)
{
    uint64_t first = 0, block = 0;
    if (!cuda.cuInit)
        start_cuda();
    for (int i = 0; i < count; i++)
        if (cuda.cuMemAlloc(i ? &block : &first, mib * MIB))
            return 0;
    return first;
}

/* As XLA's allocator does: a tenth less, until it fits. */
uint64_t take_pool(size_t mib)
{
    uint64_t block;
    while (!(block = take(mib, 1)))
        mib = mib * 9 / 10;
    return block;
}

/* The way that a second try takes. */
uint64_t take_again(size_t mib)
{
    volatile uint64_t block = take(mib, 1);
    return block;
}

void give_back(uint64_t block)
{
    OK(cuda.cuMemFree(block));
}
