/*
 * Each watched function has an export, for programs that link to the driver, and a few stand-ins
 * for pointers that were looked up. A stand-in forwards to the very pointer that it replaced: one
 * name may lead to several, as where another library wraps the driver too.
 */
#include "recorder/driver/hooks.h"

#include "base/memory.h"
#include "recorder/driver/calls.h"
#include "recorder/driver/real.h"

#include <stdatomic.h>
#include <string.h>

enum {
    EXPORT,
    ROUTES = 4
};

struct gm_driver_hook {
    const char *name, *suffix, *symbol;
    int since;
    void (*routes[ROUTES])(void);
    void *_Atomic reals[ROUTES];
};

/* What a watched call does by further watched calls is not counted again. */
static _Thread_local bool inside;

static bool is_per_thread(const struct gm_driver_hook *hook)
{
    return strcmp(hook->suffix, "_ptsz") == 0;
}

static struct gm_call call_of(struct gm_driver_hook *hook, int route)
{
    if (route == EXPORT && !hook->reals[EXPORT])
        hook->reals[EXPORT] = gm_next_symbol(hook->symbol);
    return (struct gm_call){(void (*)(void))hook->reals[route], is_per_thread(hook)};
}

#define DEFINE_ROUTE(function, hook, route, handler, parameters, arguments)                        \
    int function parameters                                                                        \
    {                                                                                              \
        struct gm_call call = call_of(&hook, route);                                               \
        if (!call.real)                                                                            \
            return GM_CUDA_NOT_INITIALIZED;                                                        \
        if (inside)                                                                                \
            return GM_REAL(handler) arguments;                                                     \
        inside = true;                                                                             \
        int status = handler(call, GM_UNWRAP arguments);                                           \
        inside = false;                                                                            \
        return status;                                                                             \
    }

// clang-format off
#define DEFINE_SYMBOL(symbol, name, suffix, since, ...)                                            \
    static struct gm_driver_hook symbol##_hook;                                                    \
    __attribute__((visibility("default")))                                                         \
    DEFINE_ROUTE(symbol, symbol##_hook, EXPORT, __VA_ARGS__)                                       \
    static DEFINE_ROUTE(symbol##_1, symbol##_hook, 1, __VA_ARGS__)                                 \
    static DEFINE_ROUTE(symbol##_2, symbol##_hook, 2, __VA_ARGS__)                                 \
    static DEFINE_ROUTE(symbol##_3, symbol##_hook, 3, __VA_ARGS__)                                 \
    static struct gm_driver_hook symbol##_hook = {                                                 \
        name, suffix, #symbol, since,                                                              \
        .routes = {(void (*)(void))symbol, (void (*)(void))symbol##_1,                             \
                   (void (*)(void))symbol##_2, (void (*)(void))symbol##_3}};
// clang-format on
#define DEFINE_HOOK(name, suffix, ...) DEFINE_SYMBOL(name##suffix, #name, #suffix, __VA_ARGS__)
#define LIST_HOOK(name, suffix, ...) &name##suffix##_hook,

GM_EACH_CALL(DEFINE_HOOK)

static struct gm_driver_hook *const hooks[] = {GM_EACH_CALL(LIST_HOOK)};

struct gm_driver_hook *gm_hook_by_symbol(const char *symbol)
{
    for (size_t i = 0; i < GM_COUNT(hooks); i++)
        if (strcmp(hooks[i]->symbol, symbol) == 0)
            return hooks[i];
    return NULL;
}

struct gm_driver_hook *gm_hook_by_version(const char *name, int version, bool per_thread)
{
    for (size_t i = GM_COUNT(hooks); i-- > 0;)
        if (strcmp(hooks[i]->name, name) == 0 && version >= hooks[i]->since &&
            (per_thread || !is_per_thread(hooks[i])))
            return hooks[i];
    return NULL;
}

bool gm_hook_is_export(const struct gm_driver_hook *hook, const void *function)
{
    return function == (void *)hook->routes[EXPORT];
}

void *gm_hook_wrap(struct gm_driver_hook *hook, void *real)
{
    for (int route = EXPORT; route < ROUTES; route++)
        if (real == (void *)hook->routes[route])
            return real;
    for (int route = EXPORT + 1; route < ROUTES; route++) {
        void *taken = NULL;
        if (atomic_compare_exchange_strong(&hook->reals[route], &taken, real) || taken == real)
            return (void *)hook->routes[route];
    }
    return real;
}
