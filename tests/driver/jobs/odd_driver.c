/* A driver that does what the stand-in does not: a newer cuMemAlloc, captures and host pools. */
#include <stdint.h>
#include <string.h>

enum {
    CAPTURING_STREAM = 7,
    HOST_BLOCK = 0x3000
};

static int known(uint64_t *address)
{
    *address = 0x1000;
    return 0;
}

static int newer(void)
{
    return 42;
}

int cuGetProcAddress(const char *name, void **function, int version)
{
    *function = version < 14000 ? (void *)known : (void *)newer;
    return strcmp(name, "cuMemAlloc") == 0 ? 0 : 500;
}

void *newer_function(void)
{
    return (void *)newer;
}

/* The size is the address. */
int cuMemAllocAsync(uint64_t *address, uint64_t size)
{
    *address = size;
    return 0;
}

/* It takes any properties, refuses more than a GiB, and does not tell the card's size. */
int cuMemCreate(uint64_t *handle, uint64_t size)
{
    *handle = size;
    return size > 1 << 30 ? 2 : 0;
}

int cuStreamIsCapturing(uintptr_t stream, int *status)
{
    *status = stream == CAPTURING_STREAM;
    return 0;
}

int cuPointerGetAttribute(int *value, int attribute, uint64_t address)
{
    if (attribute != 2)
        return 1;
    *value = address == HOST_BLOCK ? 1 : 2;
    return 0;
}
