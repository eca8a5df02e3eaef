/* The stream-ordered allocator, whose pools may hold more of the card than their blocks need. */
#ifndef GM_DRIVER_POOLS_H
#define GM_DRIVER_POOLS_H

/** Asks what the pools that have been used hold now, and reports each device's total if it is new.
 */
void gm_pools_report(void);

#endif
