/* Plain CUDA programs with one habit each. Tests find lines by the words in their comments. */
#include "driver.h"

#include "../../../recorder/include/gpumem.h"

#include <pthread.h>

static int iterate(int steps, bool leak)
{
    uint64_t weights[8], input, result;
    for (int i = 0; i < 8; i++)
        OK(cuda.cuMemAlloc(&weights[i], 16 * MIB)); /* weights */
    for (int step = 0; step < steps; step++) {
        if (cuda.cuMemAlloc(&input, 32 * MIB))
            return 1;
        if (cuda.cuMemAlloc(&result, 4 * MIB)) /* result */
            return 1;
        OK(cuda.cuMemFree(input));
        if (!leak)
            OK(cuda.cuMemFree(result));
    }
    for (int i = 0; i < 8; i++)
        OK(cuda.cuMemFree(weights[i]));
    return 0;
}

static int only_set_up(void)
{
    uint64_t buffers[20];
    for (int i = 0; i < 20; i++)
        OK(cuda.cuMemAlloc(&buffers[i], 16 * MIB));
    for (int i = 0; i < 20; i++)
        OK(cuda.cuMemFree(buffers[i]));
    return 0;
}

static int reset(void)
{
    uint64_t block;
    for (int i = 0; i < 20; i++)
        OK(cuda.cuMemAlloc(&block, 4 * MIB));
    return cuda.cuDevicePrimaryCtxReset(0);
}

static int too_large(void)
{
    uint64_t block;
    OK(cuda.cuMemAllocManaged(&block, 2048 * MIB, 1));
    OK(cuda.cuMemAlloc(&block, 600 * MIB));
    return cuda.cuMemAlloc(&block, 500 * MIB) ? 1 : 0; /* too large */
}

static int cached(void)
{
    uint64_t block, threshold = UINT64_MAX;
    void *pool;
    OK(cuda.cuMemPoolCreate(&pool, &(struct location){.type = 1, .kind = 1}));
    OK(cuda.cuMemPoolSetAttribute(pool, 4, &threshold));
    OK(cuda.cuMemAllocFromPoolAsync(&block, 600 * MIB, pool, NULL));
    OK(cuda.cuMemFreeAsync(block, NULL));
    OK(cuda.cuMemAllocFromPoolAsync(&block, 10 * MIB, pool, NULL));
    return cuda.cuMemAlloc(&block, 500 * MIB) ? 1 : 0;
}

/* Its arena and its refusal reach the recorder twice: from the driver, and through gpumem.h. */
static int own_allocator(void)
{
    uint64_t arena, extra;
    OK(cuda.cuMemAlloc(&extra, 30 * MIB));
    OK(cuda.cuMemAlloc(&arena, 600 * MIB));
    gpumem_segment_alloc(0, (void *)arena, 600 * MIB);
    gpumem_alloc(0, (void *)arena, 500 * MIB);
    CHECK(cuda.cuMemAlloc(&extra, 600 * MIB));
    gpumem_alloc_failed(0, 500 * MIB);
    gpumem_free(0, (void *)arena);
    gpumem_segment_free(0, (void *)arena);
    return cuda.cuMemFree(arena);
}

static void *churn(void *context)
{
    OK(cuda.cuCtxSetCurrent(context));
    for (int i = 0; i < 500; i++) {
        uint64_t block;
        OK(i % 2 ? cuda.cuMemAlloc(&block, 1000) : cuda.cuMemAllocAsync(&block, 2000, NULL));
        OK(cuda.cuMemFree(block));
    }
    return NULL;
}

static int in_threads(void *context)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        OK(pthread_create(&threads[i], NULL, churn, context));
    for (int i = 0; i < 4; i++)
        OK(pthread_join(threads[i], NULL));
    return 0;
}

int main(int argc, char **argv)
{
    void *context = start_cuda();
    uint64_t block;
    CHECK(argc == 2);
    if (strcmp(argv[1], "leak") == 0 || strcmp(argv[1], "clean") == 0)
        return iterate(50, argv[1][0] == 'l');
    if (strcmp(argv[1], "long_leak") == 0)
        return iterate(1000, true);
    if (strcmp(argv[1], "only_set_up") == 0)
        return only_set_up();
    if (strcmp(argv[1], "reset") == 0)
        return reset();
    if (strcmp(argv[1], "too_large") == 0)
        return too_large();
    if (strcmp(argv[1], "own_allocator") == 0)
        return own_allocator();
    if (strcmp(argv[1], "cached") == 0)
        return cached();
    if (strcmp(argv[1], "one_block") == 0)
        return cuda.cuMemAlloc(&block, 768 * MIB);
    return in_threads(context);
}
