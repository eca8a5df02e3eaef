/*
 * A server that forgets to free the scores of each request. With --fixed it frees them.
 *
 *     cc -g server.c pool.c $(pkg-config --cflags --libs gpumem) -o server
 *     gpumem-record ./server && gpumem-analyze run.db
 */
#include "pool.h"

#include <gpumem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MIB ((size_t)1 << 20)

static int serve(int fixed)
{
    void *input = pool_alloc(2 * MIB);
    gpumem_phase_begin("inference");
    void *hidden = pool_alloc(6 * MIB);
    void *scores = pool_alloc(1 * MIB);
    gpumem_phase_end();
    int served = input && hidden && scores;
    pool_free(hidden);
    pool_free(input);
    if (fixed)
        pool_free(scores);
    return served;
}

/* Usage: server [--fixed] [REQUESTS] */
int main(int argc, char **argv)
{
    int fixed = argc > 1 && strcmp(argv[1], "--fixed") == 0;
    long requests = argc > 1 + fixed ? strtol(argv[1 + fixed], NULL, 10) : 100;
    void *weights = pool_alloc(12 * MIB);
    for (long request = 0; request < requests; request++) {
        if (!serve(fixed)) {
            fprintf(stderr, "out of memory in request %ld\n", request);
            return 1;
        }
        gpumem_step();
    }
    pool_free(weights);
    return 0;
}
