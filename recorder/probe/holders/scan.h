/*
 * The holder scan, and when it runs. It holds the GIL from start to end and runs no Python code,
 * so no other Python thread runs meanwhile, and what is alive stays the same.
 */
#ifndef GM_PROBE_HOLDERS_SCAN_H
#define GM_PROBE_HOLDERS_SCAN_H

#include "recorder/probe/holders/tensors.h"
#include "recorder/wire.h"
#include "schemas/holder.h"

/** Switches scans on, if the layouts can be learnt. Needs the GIL. */
bool gm_scan_start(const struct gm_tensor_samples *samples);
bool gm_scan_start_paddle(const struct gm_paddle_samples *samples);

/** Scans now, unless scans have had their share of the time. Needs the GIL. */
void gm_scan(enum gm_scan_reason reason);

/** Asks the main thread for a scan if the event shows growth. Needs the link's lock. */
void gm_scan_watch(const struct gm_wire_event *event);

#endif
