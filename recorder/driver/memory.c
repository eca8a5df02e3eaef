/* Plain, managed and virtual memory. The collector keeps the books. */
#include "recorder/driver/calls.h"
#include "recorder/driver/pools.h"
#include "recorder/driver/real.h"
#include "recorder/driver/report.h"

enum {
    LOCATION_UNSET = 0,
    LOCATION_DEVICE = 1
};

/* A block that ends with the thread's context. */
static struct gm_wire_driver of_context(int status, const uint64_t *address, size_t size)
{
    struct gm_wire_driver record =
        gm_driver_record(GM_DRIVER_ALLOC, status == GM_CUDA_SUCCESS ? *address : 0, size);
    void *context = NULL;
    gm_ask_driver()->current_context(&context);
    record.handle = (uintptr_t)context;
    record.event.device = (int8_t)gm_current_device();
    return record;
}

int gm_alloc_plain(struct gm_call call, uint64_t *address, size_t size)
{
    int status = GM_REAL(gm_alloc_plain)(address, size);
    return gm_driver_answer(status, of_context(status, address, size));
}

static size_t area(size_t width, size_t height)
{
    size_t product;
    return __builtin_mul_overflow(width, height, &product) ? SIZE_MAX : product;
}

int gm_alloc_pitched(struct gm_call call, uint64_t *address, size_t *pitch, size_t width,
                     size_t height, unsigned element)
{
    int status = GM_REAL(gm_alloc_pitched)(address, pitch, width, height, element);
    struct gm_wire_driver record = of_context(status, address, area(width, height));
    if (status == GM_CUDA_SUCCESS)
        record.event.size = (int64_t)area(*pitch, height);
    return gm_driver_answer(status, record);
}

int gm_alloc_managed(struct gm_call call, uint64_t *address, size_t size, unsigned flags)
{
    int status = GM_REAL(gm_alloc_managed)(address, size, flags);
    struct gm_wire_driver record = of_context(status, address, size);
    record.memory = GM_DRIVER_MANAGED;
    return gm_driver_answer(status, record);
}

int gm_free_plain(struct gm_call call, uint64_t address)
{
    struct gm_wire_driver record = gm_driver_record(GM_DRIVER_FREE, address, 0);
    int status = gm_driver_tell(GM_REAL(gm_free_plain)(address), record);
    gm_pools_report();
    return status;
}

int gm_create_physical(struct gm_call call, uint64_t *handle, size_t size,
                       const struct gm_cuda_properties *properties, uint64_t flags)
{
    int status = GM_REAL(gm_create_physical)(handle, size, properties, flags);
    int location = properties ? properties->location_type : LOCATION_UNSET;
    if (location != LOCATION_DEVICE && location != LOCATION_UNSET)
        return status;
    struct gm_wire_driver record =
        gm_driver_record(GM_DRIVER_ALLOC, status == GM_CUDA_SUCCESS ? *handle : 0, size);
    record.memory = GM_DRIVER_VIRTUAL;
    record.event.device =
        (int8_t)(location == LOCATION_DEVICE ? properties->location : gm_current_device());
    return gm_driver_answer(status, record);
}

int gm_retain_physical(struct gm_call call, uint64_t *handle, void *address)
{
    int status = GM_REAL(gm_retain_physical)(handle, address);
    return gm_driver_tell(status, gm_driver_record(GM_DRIVER_RETAIN, status ? 0 : *handle, 0));
}

int gm_release_physical(struct gm_call call, uint64_t handle)
{
    struct gm_wire_driver record = gm_driver_record(GM_DRIVER_RELEASE, handle, 0);
    return gm_driver_tell(GM_REAL(gm_release_physical)(handle), record);
}

int gm_map_physical(struct gm_call call, uint64_t address, size_t size, size_t offset,
                    uint64_t handle, uint64_t flags)
{
    int status = GM_REAL(gm_map_physical)(address, size, offset, handle, flags);
    struct gm_wire_driver record = gm_driver_record(GM_DRIVER_MAP, address, size);
    record.handle = handle;
    return gm_driver_tell(status, record);
}

int gm_unmap_physical(struct gm_call call, uint64_t address, size_t size)
{
    struct gm_wire_driver record = gm_driver_record(GM_DRIVER_UNMAP, address, size);
    return gm_driver_tell(GM_REAL(gm_unmap_physical)(address, size), record);
}
