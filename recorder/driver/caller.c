#include "recorder/driver/caller.h"

#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <string.h>

enum {
    DEPTH = 32
};

struct frames {
    int count;
    void *addresses[DEPTH];
    const char *files[DEPTH];
};

/* One pass for all frames. dladdr() would search each library's symbols, for milliseconds. */
static int place_frames(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    struct frames *frames = context;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        for (int frame = 0; frame < frames->count; frame++)
            if ((uintptr_t)frames->addresses[frame] - 1 - start < segment->p_memsz)
                frames->files[frame] =
                    *library->dlpi_name ? library->dlpi_name : program_invocation_name;
    }
    return 0;
}

static bool has_any(const char *file, const char *const *parts)
{
    for (; *parts; parts++)
        if (strstr(file, *parts))
            return true;
    return false;
}

struct gm_caller gm_find_caller(void)
{
    static const char *const messengers[] = {"libgpumem-",    "libcuda.so", "libcudart",
                                             "libstandin.so", "libffi",     NULL};
    static const char *const bindings[] = {"/_ctypes.", "/_cffi_backend.", "/cuda/bindings/", NULL};
    struct frames frames = {0};
    frames.count = backtrace(frames.addresses, DEPTH);
    dl_iterate_phdr(place_frames, &frames);
    struct gm_caller caller = {0};
    for (int frame = 0; frame < frames.count; frame++) {
        const char *file = frames.files[frame];
        if (!file || (frame && file == frames.files[frame - 1]))
            continue;
        caller.in_caching_allocator |= strstr(file, "libc10_cuda.so") != NULL;
        if (!caller.file && !has_any(file, messengers))
            caller.file = has_any(file, bindings) ? "" : file;
    }
    caller.file = caller.file ? caller.file : "";
    return caller;
}
