#include "recorder/driver/pools.h"

#include "recorder/driver/calls.h"
#include "recorder/driver/real.h"
#include "recorder/driver/report.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MAX_POOLS = 64,
    STREAM_PER_THREAD = 2,
    POOL_RESERVED_NOW = 5,
    POINTER_MEMORY_TYPE = 2,
    POINTER_DEVICE = 9,
    POINTER_POOL = 17,
    MEMORY_HOST = 1,
};

/* The lock keeps a pool from being destroyed while it is asked. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct pool {
    void *handle;
    int device;
} pools[MAX_POOLS];
static size_t pool_count;
static uint64_t reported[GM_WIRE_MAX_GPUS];
static _Atomic bool ever_used;

/* The parent's pools are of no use to a child, and another thread may have held the lock. */
static void forget_pools(void)
{
    pthread_mutex_init(&lock, NULL);
    memset(reported, 0, sizeof(reported));
    pool_count = 0;
}

static struct pool *find_pool(const void *handle)
{
    for (size_t i = 0; i < pool_count; i++)
        if (pools[i].handle == handle)
            return &pools[i];
    return NULL;
}

static void remember_pool(void *handle, int device)
{
    if (!atomic_exchange(&ever_used, true))
        pthread_atfork(NULL, NULL, forget_pools);
    pthread_mutex_lock(&lock);
    if (!find_pool(handle) && pool_count < MAX_POOLS && device >= 0 && device < GM_WIRE_MAX_GPUS)
        pools[pool_count++] = (struct pool){handle, device};
    pthread_mutex_unlock(&lock);
}

void gm_pools_report(void)
{
    if (!ever_used || !gm_driver_recording())
        return;
    const struct gm_questions *ask = gm_ask_driver();
    uint64_t totals[GM_WIRE_MAX_GPUS] = {0}, bytes;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < pool_count; i++)
        if (ask->pool_attribute(pools[i].handle, POOL_RESERVED_NOW, &bytes) == GM_CUDA_SUCCESS)
            totals[pools[i].device] += bytes;
    for (int device = 0; device < GM_WIRE_MAX_GPUS; device++) {
        if (totals[device] == reported[device])
            continue;
        struct gm_wire_driver record = gm_driver_record(GM_DRIVER_POOLS, 0, totals[device]);
        record.event.device = (int8_t)device;
        gm_driver_tell(GM_CUDA_SUCCESS, record);
        reported[device] = totals[device];
    }
    pthread_mutex_unlock(&lock);
}

int gm_trim_pool(struct gm_call call, void *pool, size_t kept)
{
    int status = GM_REAL(gm_trim_pool)(pool, kept);
    gm_pools_report();
    return status;
}

int gm_destroy_pool(struct gm_call call, void *pool)
{
    pthread_mutex_lock(&lock);
    int status = GM_REAL(gm_destroy_pool)(pool);
    struct pool *known = find_pool(pool);
    if (status == GM_CUDA_SUCCESS && known)
        *known = pools[--pool_count];
    pthread_mutex_unlock(&lock);
    gm_pools_report();
    return status;
}

static void *stream_of(struct gm_call call, void *stream)
{
    return !stream && call.per_thread ? (void *)STREAM_PER_THREAD : stream;
}

/* During a capture, the call only adds a node to a graph. */
static bool is_captured(void *stream)
{
    int capture = 0;
    return stream && gm_ask_driver()->is_capturing(stream, &capture) == GM_CUDA_SUCCESS && capture;
}

/* A pool may be on another device than the current one, or on the host. `pool` may be NULL. */
static int answer(int status, const uint64_t *address, size_t size, void *pool, void *stream)
{
    struct gm_wire_driver record =
        gm_driver_record(GM_DRIVER_ALLOC, status == GM_CUDA_SUCCESS ? *address : 0, size);
    if (!gm_driver_recording() || (status == GM_CUDA_SUCCESS && is_captured(stream)))
        return status;
    const struct gm_questions *ask = gm_ask_driver();
    int device = gm_current_device(), type = 0;
    if (record.event.address) {
        ask->pointer_attribute(&type, POINTER_MEMORY_TYPE, *address);
        if (type == MEMORY_HOST)
            return status;
        ask->pointer_attribute(&device, POINTER_DEVICE, *address);
        if (!pool)
            ask->pointer_attribute(&pool, POINTER_POOL, *address);
        if (pool)
            remember_pool(pool, device);
    }
    record.memory = GM_DRIVER_ASYNC;
    record.event.device = (int8_t)device;
    record.event.stream = (intptr_t)stream;
    return gm_driver_answer(status, record);
}

int gm_alloc_async(struct gm_call call, uint64_t *address, size_t size, void *stream)
{
    int status = GM_REAL(gm_alloc_async)(address, size, stream);
    return answer(status, address, size, NULL, stream_of(call, stream));
}

int gm_alloc_from_pool(struct gm_call call, uint64_t *address, size_t size, void *pool,
                       void *stream)
{
    int status = GM_REAL(gm_alloc_from_pool)(address, size, pool, stream);
    return answer(status, address, size, pool, stream_of(call, stream));
}

int gm_free_async(struct gm_call call, uint64_t address, void *stream)
{
    struct gm_wire_driver record = gm_driver_record(GM_DRIVER_FREE, address, 0);
    int status = gm_driver_tell(GM_REAL(gm_free_async)(address, stream), record);
    gm_pools_report();
    return status;
}
