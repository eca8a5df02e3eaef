/* cuGetProcAddress(), through which the CUDA runtime and NVIDIA's libraries find all the rest. */
#include "recorder/driver/calls.h"
#include "recorder/driver/hooks.h"

enum {
    PER_THREAD_STREAM = 2,
    /* The signatures in calls.h are known to hold up to here. */
    KNOWN_VERSION = 13020,
};

/* `known` is what the driver gives for KNOWN_VERSION. Another function may take other arguments. */
static void substitute(const char *name, void **function, int version, uint64_t flags, void *known)
{
    struct gm_driver_hook *hook = gm_hook_by_version(name, version, flags & PER_THREAD_STREAM);
    if (hook && *function && (version <= KNOWN_VERSION || *function == known))
        *function = gm_hook_wrap(hook, *function);
}

static bool needs_comparing(const char *name, int version)
{
    return version > KNOWN_VERSION && gm_hook_by_version(name, version, false);
}

int gm_look_up(struct gm_call call, const char *name, void **function, int version, uint64_t flags)
{
    void *known = NULL;
    int status = GM_REAL(gm_look_up)(name, function, version, flags);
    if (status != GM_CUDA_SUCCESS)
        return status;
    if (needs_comparing(name, version))
        GM_REAL(gm_look_up)(name, &known, KNOWN_VERSION, flags);
    substitute(name, function, version, flags, known);
    return status;
}

int gm_look_up_2(struct gm_call call, const char *name, void **function, int version,
                 uint64_t flags, int *outcome)
{
    void *known = NULL;
    int status = GM_REAL(gm_look_up_2)(name, function, version, flags, outcome);
    if (status != GM_CUDA_SUCCESS)
        return status;
    if (needs_comparing(name, version))
        GM_REAL(gm_look_up_2)(name, &known, KNOWN_VERSION, flags, NULL);
    substitute(name, function, version, flags, known);
    return status;
}
