/*
 * Usage: steps COUNT BLOCKS_A_STEP LEAKED_MIB_A_STEP EARLY_MIB
 * With EARLY_MIB, the first step has a block of that size, and a request that fails.
 */
#include "recorder/include/gpumem.h"

#include <stdlib.h>

static char addresses[1 << 16];

int main(int argc, char **argv)
{
    size_t count, blocks, leaked, early;
    size_t *numbers[] = {&count, &blocks, &leaked, &early};
    if (argc != 5)
        return 2;
    for (int i = 0; i < 4; i++)
        *numbers[i] = strtoul(argv[i + 1], NULL, 10);
    if (early) {
        gpumem_alloc(0, addresses, early << 20);
        gpumem_alloc_failed(0, early << 20);
        gpumem_free(0, addresses);
    }
    for (size_t step = 1; step <= count; step++) {
        for (size_t i = 0; i < blocks; i++) {
            gpumem_alloc(0, addresses, 512 + i);
            gpumem_free(0, addresses);
        }
        if (leaked)
            gpumem_alloc(0, addresses + step, leaked << 20);
        gpumem_step();
    }
    return 0;
}
