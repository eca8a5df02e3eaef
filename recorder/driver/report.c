#include "recorder/driver/report.h"

#include "base/memory.h"
#include "recorder/driver/caller.h"
#include "recorder/driver/calls.h"
#include "recorder/driver/pools.h"
#include "recorder/driver/python.h"
#include "recorder/driver/real.h"
#include "recorder/probe/api.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A job may pass on only a part of LD_PRELOAD. */
#pragma weak gpumem_probe_recording
#pragma weak gpumem_probe_driver
#pragma weak gpumem_probe_fact
#pragma weak gpumem_probe_notice

bool gm_driver_recording(void)
{
    return gpumem_probe_driver && gpumem_probe_recording();
}

struct gm_wire_driver gm_driver_record(enum gm_wire_driver_call call, uint64_t address, size_t size)
{
    static _Atomic uint64_t tickets;
    int64_t bytes = (int64_t)GM_MIN(size, (size_t)GM_MAX_SIZE);
    return (struct gm_wire_driver){
        .event = {.address = address, .size = bytes, .requested = bytes, .stream = -1},
        .call = call,
        .ticket = ++tickets,
        .card_total = -1,
        .card_free = -1,
    };
}

int gm_driver_tell(int status, struct gm_wire_driver record)
{
    if (status == GM_CUDA_SUCCESS && gm_driver_recording())
        gpumem_probe_driver(&record, NULL);
    return status;
}

int gm_current_device(void)
{
    int device;
    return gm_ask_driver()->current_device(&device) == GM_CUDA_SUCCESS ? device : 0;
}

/* The driver tells the free memory of the current device only. */
static void describe_failure(struct gm_wire_driver *record)
{
    size_t free_bytes, total_bytes;
    record->call = GM_DRIVER_REFUSAL;
    record->event.address = 0;
    if (record->event.device == gm_current_device() &&
        gm_ask_driver()->memory_info(&free_bytes, &total_bytes) == GM_CUDA_SUCCESS) {
        record->card_total = (int64_t)total_bytes;
        record->card_free = (int64_t)free_bytes;
    }
}

/* Scripts set these themselves, so they are read when the library first allocates. */
static void introduce(const char *file)
{
    static const char *const names[] = {
        "XLA_PYTHON_CLIENT_ALLOCATOR",    "XLA_PYTHON_CLIENT_PREALLOCATE",
        "XLA_PYTHON_CLIENT_MEM_FRACTION", "TF_GPU_ALLOCATOR",
        "TF_FORCE_GPU_ALLOW_GROWTH",      "CUPY_GPU_MEMORY_LIMIT",
    };
    static const char *_Atomic previous;
    static _Atomic unsigned told;
    if (atomic_exchange(&previous, file) == file)
        return;
    for (size_t i = 0; i < GM_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value && !(atomic_fetch_or(&told, 1U << i) & 1U << i))
            gpumem_probe_fact(names[i], value);
    }
    if (gm_python_stacks_failed())
        gpumem_probe_notice("Python stacks are not recorded: gpumem reads those of CPython 3.9 to "
                            "3.14 with the GIL, and could not read this one's.");
}

int gm_driver_answer(int status, struct gm_wire_driver record)
{
    if (!gm_driver_recording() || !record.event.size ||
        (status != GM_CUDA_SUCCESS && status != GM_CUDA_OUT_OF_MEMORY))
        return status;
    gm_pools_report();
    struct gm_caller caller = gm_find_caller();
    /* The probe has these as segments, and hears of an OOM only if PyTorch's retries fail too. */
    if (caller.in_caching_allocator && record.memory != GM_DRIVER_ASYNC)
        return status;
    if (status == GM_CUDA_OUT_OF_MEMORY)
        describe_failure(&record);
    introduce(caller.file);
    gpumem_probe_driver(&record, caller.file);
    return status;
}
