/* Makes each kind of call, and prints the events that a recording of it must hold. */
#include "driver.h"

#include <inttypes.h>

static const struct location second_gpu = {.type = 1, .kind = 1, .device = 1};

static void expect(const char *kind, int device, const char *memory, uint64_t address, size_t size)
{
    printf("%s gpu:%d %s %" PRIu64 " %zu\n", kind, device, memory, address, size);
}

static void plain(void)
{
    uint64_t block, pitched, managed, none;
    size_t pitch;
    OK(cuda.cuMemAlloc(&block, 1000));
    expect("alloc", 0, "plain", block, 1000);
    OK(cuda.cuMemAllocPitch(&pitched, &pitch, 1000, 30, 4));
    expect("alloc", 0, "plain", pitched, pitch * 30);
    OK(cuda.cuMemAllocManaged(&managed, 3 * MIB, 1));
    expect("alloc", 0, "managed", managed, 3 * MIB);
    CHECK(cuda.cuMemAlloc(&none, 0) == 1);
    CHECK(cuda.cuMemFree(block + 8) == 1);
    CHECK(cuda.cuMemAlloc(&none, 4096 * MIB) == 2);
    expect("oom", 0, "plain", 0, 4096 * MIB);
    OK(cuda.cuMemFree(pitched));
    expect("free", 0, "plain", pitched, pitch * 30);
    OK(cuda.cuMemFree(block));
    expect("free", 0, "plain", block, 1000);
    CHECK(cuda.cuMemFree(block) == 1);
    OK(cuda.cuMemFree(managed));
    expect("free", 0, "managed", managed, 3 * MIB);
}

static void stream_ordered(void)
{
    uint64_t block, pooled, none;
    void *pool;
    OK(cuda.cuMemAllocAsync(&block, 5 * MIB, NULL));
    expect("alloc", 0, "async", block, 5 * MIB);
    OK(cuda.cuMemAllocAsync(&none, 0, NULL));
    OK(cuda.cuMemPoolCreate(&pool, &second_gpu));
    OK(cuda.cuMemAllocFromPoolAsync(&pooled, 7 * MIB, pool, (void *)0x5000));
    expect("alloc", 1, "async", pooled, 7 * MIB);
    CHECK(cuda.cuMemAllocAsync(&none, 4096 * MIB, NULL) == 2);
    expect("oom", 0, "async", 0, 4096 * MIB);
    OK(cuda.cuMemFreeAsync(block, NULL));
    expect("free", 0, "async", block, 5 * MIB);
    OK(cuda.cuMemFree(pooled));
    expect("free", 1, "async", pooled, 7 * MIB);
    OK(cuda.cuMemPoolDestroy(pool));
}

static void marker(void)
{
    uint64_t block;
    OK(cuda.cuMemAlloc(&block, 1));
    OK(cuda.cuMemFree(block));
    expect("alloc", 0, "plain", block, 1);
    expect("free", 0, "plain", block, 1);
}

static void virtual(void)
{
    uint64_t base, first, second, again;
    OK(cuda.cuMemAddressReserve(&base, 1024 * MIB, 0, 0, 0));
    OK(cuda.cuMemCreate(&first, 2 * MIB, &second_gpu, 0));
    expect("alloc", 1, "virtual", first, 2 * MIB);
    OK(cuda.cuMemCreate(&second, 4 * MIB, &second_gpu, 0));
    expect("alloc", 1, "virtual", second, 4 * MIB);
    CHECK(cuda.cuMemCreate(&again, 4096 * MIB, &second_gpu, 0) == 2);
    expect("oom", 1, "virtual", 0, 4096 * MIB);
    OK(cuda.cuMemMap(base, 2 * MIB, 0, first, 0));
    OK(cuda.cuMemMap(base + 2 * MIB, 4 * MIB, 0, second, 0));
    OK(cuda.cuMemMap(base + 100 * MIB, 2 * MIB, 0, first, 0));
    OK(cuda.cuMemRelease(first));
    OK(cuda.cuMemRetainAllocationHandle(&again, base + 3 * MIB));
    OK(cuda.cuMemRelease(second));
    OK(cuda.cuMemUnmap(base, 6 * MIB));
    marker();
    OK(cuda.cuMemRelease(again));
    expect("free", 1, "virtual", second, 4 * MIB);
    marker();
    OK(cuda.cuMemUnmap(base + 100 * MIB, 2 * MIB));
    expect("free", 1, "virtual", first, 2 * MIB);
}

static void contexts(void *primary)
{
    uint64_t kept, lost, async;
    void *own;
    OK(cuda.cuMemAlloc(&kept, MIB));
    expect("alloc", 0, "plain", kept, MIB);
    OK(cuda.cuCtxCreate(&own, 0, 0));
    OK(cuda.cuMemAlloc(&lost, 2 * MIB));
    expect("alloc", 0, "plain", lost, 2 * MIB);
    OK(cuda.cuMemAllocAsync(&async, 3 * MIB, NULL));
    expect("alloc", 0, "async", async, 3 * MIB);
    OK(cuda.cuCtxDestroy(own));
    expect("free", 0, "plain", lost, 2 * MIB);
    OK(cuda.cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuda.cuDevicePrimaryCtxRelease(0));
    marker();
    OK(cuda.cuDevicePrimaryCtxRelease(0));
    expect("free", 0, "plain", kept, MIB);
    OK(cuda.cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuda.cuMemAllocManaged(&kept, 4 * MIB, 1));
    expect("alloc", 0, "managed", kept, 4 * MIB);
    OK(cuda.cuDevicePrimaryCtxReset(0));
    expect("free", 0, "managed", kept, 4 * MIB);
}

int main(void)
{
    void *primary = start_cuda();
    plain();
    stream_ordered();
    virtual();
    contexts(primary);
    return 0;
}
