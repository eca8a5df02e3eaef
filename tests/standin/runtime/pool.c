/* The stream-ordered allocator, which is the driver's. */
#include "common/refuse.h"
#include "runtime/graph.h"
#include "runtime/memory.h"

static int outside_capture(const char *function, void *handle)
{
    struct stream *stream;
    TRY(stream_find(handle, &stream));
    HOLD(&streams_mutex);
    if (stream->capture)
        complain("%s is not implemented during a capture", function);
    return forbid_capture(stream);
}

API int cudaMallocAsync(void **base, size_t size, void *stream)
{
    TRY(outside_capture(__func__, stream));
    TRY(enter(NULL));
    return note(driver.cuMemAllocAsync(base, size, stream));
}

API int cudaFreeAsync(void *base, void *stream)
{
    TRY(outside_capture(__func__, stream));
    return base ? note(driver.cuMemFreeAsync(base, stream)) : SUCCESS;
}

API int cudaDeviceGetDefaultMemPool(struct pool **pool, int device)
{
    TRY(start());
    return note(driver.cuDeviceGetDefaultMemPool(pool, device));
}

API int cudaMemPoolGetAttribute(struct pool *pool, int attribute, void *value)
{
    TRY(start());
    return note(driver.cuMemPoolGetAttribute(pool, attribute, value));
}

API int cudaMemPoolSetAttribute(struct pool *pool, int attribute, const void *value)
{
    TRY(start());
    return note(driver.cuMemPoolSetAttribute(pool, attribute, value));
}

API int cudaMemPoolTrimTo(struct pool *pool, size_t kept)
{
    TRY(start());
    return note(driver.cuMemPoolTrimTo(pool, kept));
}

// Graphs own no memory, since none can be allocated during a capture.
API int cudaDeviceGetGraphMemAttribute(UNUSED int device, UNUSED int attribute, uint64_t *bytes)
{
    *bytes = 0;
    return SUCCESS;
}

NO_EFFECT(cudaDeviceSetGraphMemAttribute)
