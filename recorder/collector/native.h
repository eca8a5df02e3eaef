/*
 * Merges a thread's C and C++ frames with its Python stack. Each frame of the result has its
 * `library`; those of the probe, of the interpreter and of a thread's start are left out.
 */
#ifndef GM_COLLECTOR_NATIVE_H
#define GM_COLLECTOR_NATIVE_H

#include "recorder/collector/libraries.h"

struct gm_native {
    gm_libraries libraries;
    GM_VEC(char *) skipped; /* The patterns of gpumem_skip_frames(). */
    GM_MAP(uint32_t) stacks;
    size_t lookups; /* Of new addresses, since the last pause. */
    bool has_python;
};

/** Needs gm_libraries_are_read(). */
void gm_native_define(struct gm_feed *feed, const struct gm_wire_native_stack *wire);
/** Gives the origin the event's native frames, if it has any. */
void gm_native_place(struct gm_native *native, const struct gm_wire_event *event,
                     struct gm_origin *origin);
void gm_native_deinit(struct gm_native *native);

#endif
