/* Tells the probe what the driver has done. */
#ifndef GM_DRIVER_REPORT_H
#define GM_DRIVER_REPORT_H

#include "recorder/wire.h"

#include <stdbool.h>

/** Whether the probe is loaded and has a collector. */
bool gm_driver_recording(void);

/**
 * A record with the next ticket. Take one before a call that gives memory back, and after one that
 * gets it: whichever thread reports first, the tickets then tell who had an address when.
 */
struct gm_wire_driver gm_driver_record(enum gm_wire_driver_call call, uint64_t address,
                                       size_t size);

/** Sends the record if the call succeeded, and returns `status`. */
int gm_driver_tell(int status, struct gm_wire_driver record);

/** The same for a request, with who made it. One that failed for lack of memory is sent too. */
int gm_driver_answer(int status, struct gm_wire_driver record);

/** The device of the thread's context. */
int gm_current_device(void);

#endif
