#include "recorder/driver/real.h"

#include "recorder/driver/calls.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

/* The oldest version of dlsym, which every later glibc keeps. */
#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#else
#define DLSYM_VERSION "GLIBC_2.17"
#endif

gm_dlsym_type *gm_real_dlsym(void)
{
    static gm_dlsym_type *_Atomic real;
    if (!real)
        real = (gm_dlsym_type *)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
    return real;
}

/* The handle stays open, so that the driver outlives the pointers into it that are kept here. */
static void *driver_symbol(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *found = driver ? gm_real_dlsym()(driver, name) : NULL;
    dlerror(); /* The job must not find this library's error. */
    return found;
}

void *gm_next_symbol(const char *name)
{
    void *found = gm_real_dlsym()(RTLD_NEXT, name);
    /* Python loads extensions, and so their driver, out of the global scope. */
    return found ? found : driver_symbol(name);
}

static struct gm_questions questions;

static int unanswered(void)
{
    return GM_CUDA_NOT_INITIALIZED;
}

static void bind_question(void *slot, const char *name)
{
    void *found = driver_symbol(name);
    void *function = found ? found : (void *)unanswered;
    memcpy(slot, &function, sizeof(function));
}

/* Threads that race here store the same values. Waiting for one could deadlock with the loader. */
const struct gm_questions *gm_ask_driver(void)
{
    static _Atomic bool bound;
    if (!bound) {
        bind_question(&questions.current_context, "cuCtxGetCurrent");
        bind_question(&questions.current_device, "cuCtxGetDevice");
        bind_question(&questions.memory_info, "cuMemGetInfo_v2");
        bind_question(&questions.pointer_attribute, "cuPointerGetAttribute");
        bind_question(&questions.pool_attribute, "cuMemPoolGetAttribute");
        bind_question(&questions.is_capturing, "cuStreamIsCapturing");
        bind_question(&questions.primary_state, "cuDevicePrimaryCtxGetState");
        bind_question(&questions.retain_primary, "cuDevicePrimaryCtxRetain");
        bind_question(&questions.release_primary, "cuDevicePrimaryCtxRelease_v2");
        bound = true;
    }
    return &questions;
}
