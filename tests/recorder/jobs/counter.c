/*
 * A job that allocates until it is told to stop, and says in the file "progress" how far it is, so
 * that a test can kill it at any moment.
 */
#include "recorder/include/gpumem.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct progress {
    _Atomic int64_t pid, allocations, stop, finished;
};

int main(void)
{
    int file = open("progress", O_RDWR);
    struct progress *progress =
        mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (progress == MAP_FAILED)
        return 1;
    progress->pid = getpid();
    for (int64_t count = 1; !progress->stop; count++) {
        gpumem_alloc(GPUMEM_CPU, progress, (size_t)count);
        progress->allocations = count;
        gpumem_free(GPUMEM_CPU, progress);
        if (count % 25 == 0) {
            gpumem_step();
            usleep(2000);
        }
    }
    progress->finished = 1;
    return 0;
}
