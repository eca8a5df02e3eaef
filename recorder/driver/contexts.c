/* A context that ends takes its plain and managed memory with it. */
#include "recorder/driver/calls.h"
#include "recorder/driver/real.h"
#include "recorder/driver/report.h"

static struct gm_wire_driver end_of(void *context)
{
    struct gm_wire_driver record = gm_driver_record(GM_DRIVER_CONTEXT_END, 0, 0);
    record.handle = (uintptr_t)context;
    return record;
}

int gm_destroy_context(struct gm_call call, void *context)
{
    struct gm_wire_driver record = end_of(context);
    return gm_driver_tell(GM_REAL(gm_destroy_context)(context), record);
}

static bool is_active(int device)
{
    unsigned flags;
    int active = 0;
    return gm_ask_driver()->primary_state(device, &flags, &active) == GM_CUDA_SUCCESS && active;
}

/* Only retaining it gives its handle. That would create one that is not active. */
static void *primary_context(int device)
{
    void *context = NULL;
    if (gm_driver_recording() && is_active(device) &&
        gm_ask_driver()->retain_primary(&context, device) == GM_CUDA_SUCCESS)
        gm_ask_driver()->release_primary(device);
    return context;
}

int gm_reset_primary(struct gm_call call, int device)
{
    struct gm_wire_driver record = end_of(primary_context(device));
    int status = GM_REAL(gm_reset_primary)(device);
    return record.handle ? gm_driver_tell(status, record) : status;
}

int gm_release_primary(struct gm_call call, int device)
{
    struct gm_wire_driver record = end_of(primary_context(device));
    int status = GM_REAL(gm_release_primary)(device);
    return record.handle && !is_active(device) ? gm_driver_tell(status, record) : status;
}
