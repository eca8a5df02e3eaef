/* The functions that take the place of the driver's. */
#ifndef GM_DRIVER_HOOKS_H
#define GM_DRIVER_HOOKS_H

#include <stdbool.h>

struct gm_driver_hook;

/** The hook for an exported symbol, or NULL. */
struct gm_driver_hook *gm_hook_by_symbol(const char *symbol);
/** The hook for what cuGetProcAddress() gives, or NULL. */
struct gm_driver_hook *gm_hook_by_version(const char *name, int version, bool per_thread);

/** Whether `function` is this library's export of the hook's symbol. */
bool gm_hook_is_export(const struct gm_driver_hook *hook, const void *function);
/** A function that watches its calls and forwards them to `real`. */
void *gm_hook_wrap(struct gm_driver_hook *hook, void *real);

#endif
