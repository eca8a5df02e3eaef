/* Python stacks in a process that has no framework to switch them on. */
#ifndef GM_DRIVER_PYTHON_H
#define GM_DRIVER_PYTHON_H

#include <stdbool.h>

/** Does nothing unless the thread holds the GIL. It imports nothing and runs no Python code. */
void gm_start_python_stacks(void);
bool gm_python_stacks_failed(void);

#endif
