/* Reaches the driver in each of the ways that programs do. ROUTE names the way. */
#ifndef GM_TESTS_DRIVER_H
#define GM_TESTS_DRIVER_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                \
            exit(3);                                                                               \
        }                                                                                          \
    } while (0)
#define OK(call) CHECK((call) == 0)

struct location {
    int type, handle_types, kind, device;
    char rest[80];
};

/* X(name, suffix, suffix with a default stream for each thread, parameters) */
// clang-format off
#define FUNCTIONS(X) \
    X(cuInit, , , (unsigned)) \
    X(cuDevicePrimaryCtxRetain, , , (void **, int)) \
    X(cuDevicePrimaryCtxRelease, _v2, _v2, (int)) \
    X(cuDevicePrimaryCtxReset, _v2, _v2, (int)) \
    X(cuCtxSetCurrent, , , (void *)) \
    X(cuCtxDestroy, _v2, _v2, (void *)) \
    X(cuMemGetInfo, _v2, _v2, (size_t *, size_t *)) \
    X(cuMemAlloc, _v2, _v2, (uint64_t *, size_t)) \
    X(cuMemAllocPitch, _v2, _v2, (uint64_t *, size_t *, size_t, size_t, unsigned)) \
    X(cuMemAllocManaged, , , (uint64_t *, size_t, unsigned)) \
    X(cuMemFree, _v2, _v2, (uint64_t)) \
    X(cuMemAllocAsync, , _ptsz, (uint64_t *, size_t, void *)) \
    X(cuMemAllocFromPoolAsync, , _ptsz, (uint64_t *, size_t, void *, void *)) \
    X(cuMemFreeAsync, , _ptsz, (uint64_t, void *)) \
    X(cuMemPoolCreate, , , (void **, const struct location *)) \
    X(cuMemPoolSetAttribute, , , (void *, int, void *)) \
    X(cuMemPoolDestroy, , , (void *)) \
    X(cuMemAddressReserve, , , (uint64_t *, size_t, size_t, uint64_t, uint64_t)) \
    X(cuMemCreate, , , (uint64_t *, size_t, const struct location *, uint64_t)) \
    X(cuMemRetainAllocationHandle, , , (uint64_t *, uint64_t)) \
    X(cuMemRelease, , , (uint64_t)) \
    X(cuMemMap, , , (uint64_t, size_t, size_t, uint64_t, uint64_t)) \
    X(cuMemUnmap, , , (uint64_t, size_t))
// clang-format on

#define MEMBER(name, suffix, per_thread, parameters) int(*name) parameters;
static struct {
    FUNCTIONS(MEMBER)
    int (*cuCtxCreate)(void **, unsigned, int);
} cuda;

static inline void *by_route(void *driver, const char *name, const char *symbol,
                             const char *per_thread)
{
    const char *chosen = getenv("ROUTE"), *route = chosen ? chosen : "runtime";
    int (*first)(const char *, void **, int, uint64_t);
    int (*second)(const char *, void **, int, uint64_t, int *);
    void *function = NULL;
    if (strcmp(route, "dlsym") == 0)
        return dlsym(driver, symbol);
    if (strcmp(route, "dlsym_per_thread") == 0)
        return dlsym(driver, per_thread);
    if (strcmp(route, "cuda_11") == 0) {
        first = dlsym(driver, "cuGetProcAddress");
        OK(first(name, &function, 11030, 0));
        return function;
    }
    /* The runtime asks for the function that it asks with. */
    second = dlsym(driver, "cuGetProcAddress_v2");
    OK(second("cuGetProcAddress", (void **)&second, 12000, 0, NULL));
    OK(second(name, &function, strcmp(route, "future") == 0 ? 15000 : 12000,
              strcmp(route, "per_thread") == 0 ? 2 : 0, NULL));
    return function;
}

#ifdef LINKED
#define DECLARE(name, suffix, per_thread, parameters) int name##suffix parameters;
FUNCTIONS(DECLARE)
#define LOAD(name, suffix, per_thread, parameters) cuda.name = name##suffix;
#else
#define LOAD(name, suffix, per_thread, parameters)                                                 \
    cuda.name = by_route(driver, #name, #name #suffix, #name #per_thread);
#endif

/* Returns the primary context of GPU 0, which is then current. */
static inline void *start_cuda(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *context;
    CHECK(driver);
    FUNCTIONS(LOAD)
    cuda.cuCtxCreate = dlsym(driver, "cuCtxCreate_v2");
    OK(cuda.cuInit(0));
    OK(cuda.cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuda.cuCtxSetCurrent(context));
    return context;
}

#endif
