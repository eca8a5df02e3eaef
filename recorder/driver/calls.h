/* The driver's functions that are watched, and what is done around each. */
#ifndef GM_DRIVER_CALLS_H
#define GM_DRIVER_CALLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GM_CUDA_SUCCESS = 0,
    GM_CUDA_OUT_OF_MEMORY = 2,
    GM_CUDA_NOT_INITIALIZED = 3,
};

/** The start of CUmemAllocationProp. */
struct gm_cuda_properties {
    int type, handle_types, location_type, location;
};

/** The function to forward to. */
struct gm_call {
    void (*real)(void);
    bool per_thread; /* Stream 0 means the thread's own default stream. */
};

/* X(handler, parameters, arguments), once for each signature. */
// clang-format off
#define GM_CALL_LOOK_UP(X, ...) X(__VA_ARGS__, gm_look_up, \
    (const char *name, void **function, int version, uint64_t flags), \
    (name, function, version, flags))
#define GM_CALL_LOOK_UP_2(X, ...) X(__VA_ARGS__, gm_look_up_2, \
    (const char *name, void **function, int version, uint64_t flags, int *outcome), \
    (name, function, version, flags, outcome))
#define GM_CALL_ALLOC(X, ...) X(__VA_ARGS__, gm_alloc_plain, \
    (uint64_t *address, size_t size), (address, size))
#define GM_CALL_PITCH(X, ...) X(__VA_ARGS__, gm_alloc_pitched, \
    (uint64_t *address, size_t *pitch, size_t width, size_t height, unsigned element), \
    (address, pitch, width, height, element))
#define GM_CALL_MANAGED(X, ...) X(__VA_ARGS__, gm_alloc_managed, \
    (uint64_t *address, size_t size, unsigned flags), (address, size, flags))
#define GM_CALL_FREE(X, ...) X(__VA_ARGS__, gm_free_plain, (uint64_t address), (address))
#define GM_CALL_ASYNC(X, ...) X(__VA_ARGS__, gm_alloc_async, \
    (uint64_t *address, size_t size, void *stream), (address, size, stream))
#define GM_CALL_FROM_POOL(X, ...) X(__VA_ARGS__, gm_alloc_from_pool, \
    (uint64_t *address, size_t size, void *pool, void *stream), (address, size, pool, stream))
#define GM_CALL_FREE_ASYNC(X, ...) X(__VA_ARGS__, gm_free_async, \
    (uint64_t address, void *stream), (address, stream))
#define GM_CALL_TRIM(X, ...) X(__VA_ARGS__, gm_trim_pool, (void *pool, size_t kept), (pool, kept))
#define GM_CALL_END_POOL(X, ...) X(__VA_ARGS__, gm_destroy_pool, (void *pool), (pool))
#define GM_CALL_CREATE(X, ...) X(__VA_ARGS__, gm_create_physical, \
    (uint64_t *handle, size_t size, const struct gm_cuda_properties *properties, uint64_t flags), \
    (handle, size, properties, flags))
#define GM_CALL_RETAIN(X, ...) X(__VA_ARGS__, gm_retain_physical, \
    (uint64_t *handle, void *address), (handle, address))
#define GM_CALL_RELEASE(X, ...) X(__VA_ARGS__, gm_release_physical, (uint64_t handle), (handle))
#define GM_CALL_MAP(X, ...) X(__VA_ARGS__, gm_map_physical, \
    (uint64_t address, size_t size, size_t offset, uint64_t handle, uint64_t flags), \
    (address, size, offset, handle, flags))
#define GM_CALL_UNMAP(X, ...) X(__VA_ARGS__, gm_unmap_physical, \
    (uint64_t address, size_t size), (address, size))
#define GM_CALL_END_CONTEXT(X, ...) X(__VA_ARGS__, gm_destroy_context, (void *context), (context))
#define GM_CALL_RESET(X, ...) X(__VA_ARGS__, gm_reset_primary, (int device), (device))
#define GM_CALL_LET_GO(X, ...) X(__VA_ARGS__, gm_release_primary, (int device), (device))

/*
 * X(name, suffix, since, ...): the driver exports name##suffix, and cuGetProcAddress() gives it for
 * `name` from that version on. Of one name's entries, the last that applies counts. The 32-bit
 * forms of before CUDA 3.2 are left alone.
 */
#define GM_EACH_CALL(X) \
    GM_CALL_LOOK_UP(X, cuGetProcAddress, , 0) \
    GM_CALL_LOOK_UP_2(X, cuGetProcAddress, _v2, 12000) \
    GM_CALL_ALLOC(X, cuMemAlloc, _v2, 3020) \
    GM_CALL_PITCH(X, cuMemAllocPitch, _v2, 3020) \
    GM_CALL_MANAGED(X, cuMemAllocManaged, , 0) \
    GM_CALL_FREE(X, cuMemFree, _v2, 3020) \
    GM_CALL_ASYNC(X, cuMemAllocAsync, , 0) \
    GM_CALL_ASYNC(X, cuMemAllocAsync, _ptsz, 0) \
    GM_CALL_FROM_POOL(X, cuMemAllocFromPoolAsync, , 0) \
    GM_CALL_FROM_POOL(X, cuMemAllocFromPoolAsync, _ptsz, 0) \
    GM_CALL_FREE_ASYNC(X, cuMemFreeAsync, , 0) \
    GM_CALL_FREE_ASYNC(X, cuMemFreeAsync, _ptsz, 0) \
    GM_CALL_TRIM(X, cuMemPoolTrimTo, , 0) \
    GM_CALL_END_POOL(X, cuMemPoolDestroy, , 0) \
    GM_CALL_CREATE(X, cuMemCreate, , 0) \
    GM_CALL_RETAIN(X, cuMemRetainAllocationHandle, , 0) \
    GM_CALL_RELEASE(X, cuMemRelease, , 0) \
    GM_CALL_MAP(X, cuMemMap, , 0) \
    GM_CALL_UNMAP(X, cuMemUnmap, , 0) \
    GM_CALL_END_CONTEXT(X, cuCtxDestroy, , 0) \
    GM_CALL_END_CONTEXT(X, cuCtxDestroy, _v2, 4000) \
    GM_CALL_RESET(X, cuDevicePrimaryCtxReset, , 0) \
    GM_CALL_RESET(X, cuDevicePrimaryCtxReset, _v2, 11000) \
    GM_CALL_LET_GO(X, cuDevicePrimaryCtxRelease, , 0) \
    GM_CALL_LET_GO(X, cuDevicePrimaryCtxRelease, _v2, 11000)
// clang-format on

#define GM_UNWRAP(...) __VA_ARGS__

/* Declares each handler, and the type of the function that it forwards to. */
#define GM_DECLARE_HANDLER(name, suffix, since, handler, parameters, arguments)                    \
    typedef int handler##_type parameters;                                                         \
    int handler(struct gm_call call, GM_UNWRAP parameters);
GM_EACH_CALL(GM_DECLARE_HANDLER) /* NOLINT(readability-redundant-declaration) */

/** In a handler: the driver's function. */
#define GM_REAL(handler) ((handler##_type *)call.real)

#endif
