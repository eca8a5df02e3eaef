/*
 * Lets a C or C++ program with its own allocator report to gpumem-record.
 *
 * There is no library to link or to ship: the first call looks for the recorder in the process, and
 * without one all calls do nothing. They may be made from any thread, and keep errno. A wrong call
 * does no harm, and the report names it. Define GPUMEM_DISABLE to compile them away.
 *
 * `device` is a GPU's number, as CUDA gives it to this process, or GPUMEM_CPU. Addresses are never
 * read. Report memory after you get it, and before you give it back, so that two threads cannot
 * report one address in the wrong order.
 */
#ifndef GPUMEM_H
#define GPUMEM_H

#include <stddef.h>

#define GPUMEM_CPU (-1)

/* Names that end in an underscore are not for use by programs. These numbers never change. */
enum gpumem_call_ {
    GPUMEM_ALLOC_ = 1,
    GPUMEM_FREE_ = 2,
    GPUMEM_SEGMENT_ALLOC_ = 3,
    GPUMEM_SEGMENT_FREE_ = 4,
    GPUMEM_ALLOC_FAILED_ = 5,
    GPUMEM_STEP_ = 6,
    GPUMEM_PHASE_BEGIN_ = 7,
    GPUMEM_PHASE_END_ = 8,
    GPUMEM_SKIP_FRAMES_ = 9
};

#if defined(__linux__) && defined(__GNUC__) && !defined(GPUMEM_DISABLE)

#include <dlfcn.h>
#include <errno.h>

#define GPUMEM_INLINE_ static __inline__ __attribute__((always_inline))

/* One for each program or library. It points to itself if there is no recorder. */
extern void *gpumem_entry_;
__attribute__((weak, visibility("hidden"))) void *gpumem_entry_;

static __attribute__((noinline, cold)) void *gpumem_look_(void)
{
    static __thread volatile int looking; /* The allocator may be malloc, which dlopen calls. */
    int saved_errno = errno;
    void *entry;
    if (looking)
        return &gpumem_entry_;
    looking = 1;
    entry = dlopen("libgpumem-probe.so", RTLD_LAZY | RTLD_NOLOAD);
    if (entry)
        entry = dlsym(entry, "gpumem_report_v1");
    if (!entry) {
        dlerror();
        entry = &gpumem_entry_;
    }
    __atomic_store_n(&gpumem_entry_, entry, __ATOMIC_RELAXED);
    errno = saved_errno;
    return entry;
}

GPUMEM_INLINE_ void gpumem_send_(int call, int device, const void *pointer, size_t size)
{
    void *entry = __atomic_load_n(&gpumem_entry_, __ATOMIC_RELAXED);
    void (*report)(int, int, const void *, size_t);
    if (!entry)
        entry = gpumem_look_();
    if (entry == &gpumem_entry_)
        return;
    __builtin_memcpy(&report, &entry, sizeof(report));
    report(call, device, pointer, size);
    __asm__ __volatile__(""); /* A tail call would take the caller off the stack. */
}

#else

#if defined(__GNUC__)
#define GPUMEM_INLINE_ static __inline__
#else
#define GPUMEM_INLINE_ static inline
#endif

GPUMEM_INLINE_ void gpumem_send_(int call, int device, const void *pointer, size_t size)
{
    (void)call, (void)device, (void)pointer, (void)size;
}

#endif

/** The allocator has handed out a block. */
GPUMEM_INLINE_ void gpumem_alloc(int device, const void *address, size_t size)
{
    gpumem_send_(GPUMEM_ALLOC_, device, address, size);
}

/** The allocator takes a block back. NULL does nothing. */
GPUMEM_INLINE_ void gpumem_free(int device, const void *address)
{
    gpumem_send_(GPUMEM_FREE_, device, address, 0);
}

/** The allocator is out of memory: it cannot hand out a block of this size. */
GPUMEM_INLINE_ void gpumem_alloc_failed(int device, size_t size)
{
    gpumem_send_(GPUMEM_ALLOC_FAILED_, device, "", size);
}

/** The allocator has got memory to cut blocks from, as by cudaMalloc or mmap. Optional. */
GPUMEM_INLINE_ void gpumem_segment_alloc(int device, const void *address, size_t size)
{
    gpumem_send_(GPUMEM_SEGMENT_ALLOC_, device, address, size);
}

/** The allocator gives a segment back. Blocks that are still in it are freed with it. */
GPUMEM_INLINE_ void gpumem_segment_free(int device, const void *address)
{
    gpumem_send_(GPUMEM_SEGMENT_FREE_, device, address, 0);
}

/** Ends an iteration: a training step, a request, a frame. */
GPUMEM_INLINE_ void gpumem_step(void)
{
    gpumem_send_(GPUMEM_STEP_, 0, "", 0);
}

/** Names what this thread does until gpumem_phase_end(). Phases nest. The name is copied. */
GPUMEM_INLINE_ void gpumem_phase_begin(const char *name)
{
    gpumem_send_(GPUMEM_PHASE_BEGIN_, 0, name, 0);
}

GPUMEM_INLINE_ void gpumem_phase_end(void)
{
    gpumem_send_(GPUMEM_PHASE_END_, 0, "", 0);
}

/**
 * Says which code is the allocator's own, so that from now on its callers are blamed instead. The
 * pattern names functions, source files or libraries, and `*` stands for any text: "pool_*",
 * "Arena::*", __FILE__, "libpool.so*". Patterns add up.
 */
GPUMEM_INLINE_ void gpumem_skip_frames(const char *pattern)
{
    gpumem_send_(GPUMEM_SKIP_FRAMES_, 0, pattern, 0);
}

#endif
