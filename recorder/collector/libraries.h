/* The libraries of one process that have occurred in its stacks. The program counts as one. */
#ifndef GM_COLLECTOR_LIBRARIES_H
#define GM_COLLECTOR_LIBRARIES_H

#include "base/map.h"
#include "base/vec.h"
#include "recorder/wire.h"

struct gm_feed;

/** Frames of the run, outermost first. */
typedef GM_VEC(uint32_t) gm_frame_ids;

struct gm_library {
    struct gm_wire_library wire;
    char *path;
    int64_t opened_us;
    struct gm_symbols *symbols;  /* NULL if the file is gone. */
    GM_MAP(gm_frame_ids) frames; /* By address. */
};

typedef GM_VEC(struct gm_library) gm_libraries;

void gm_libraries_add(struct gm_feed *feed, const struct gm_wire_library *wire, const char *path);
/** Whether a stack can be named now. If not, it tells the process that it is not forgotten. */
bool gm_libraries_are_read(struct gm_feed *feed);
/** NULL for code that lies in no file. */
struct gm_library *gm_libraries_find(const gm_libraries *libraries, uint64_t address);
void gm_libraries_deinit(gm_libraries *libraries);

/** From now on, frames that match are the framework's. */
void gm_libraries_skip(struct gm_feed *feed, const char *pattern);
/** The frames at an address in the library. */
const gm_frame_ids *gm_library_frames(struct gm_feed *feed, struct gm_library *library,
                                      uint64_t address);

#endif
