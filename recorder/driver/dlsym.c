/*
 * The loader resolves RTLD_NEXT and RTLD_DEFAULT from the return address of the call. So dlsym()
 * cannot be wrapped in C: this stub asks where to go, and jumps there with the caller's own.
 */
#include "recorder/driver/hooks.h"
#include "recorder/driver/python.h"
#include "recorder/driver/real.h"

#include <dlfcn.h>
#include <string.h>

// clang-format off
#if defined(__x86_64__)
#define STUB                                                                                       \
    "endbr64\n"                                                                                    \
    "sub $24, %rsp\n"                                                                              \
    ".cfi_adjust_cfa_offset 24\n"                                                                  \
    "mov %rdi, (%rsp)\n"                                                                           \
    "mov %rsi, 8(%rsp)\n"                                                                          \
    "call gm_route_dlsym\n"                                                                        \
    "mov (%rsp), %rdi\n"                                                                           \
    "mov 8(%rsp), %rsi\n"                                                                          \
    "add $24, %rsp\n"                                                                              \
    ".cfi_adjust_cfa_offset -24\n"                                                                 \
    "jmp *%rax\n"
#elif defined(__aarch64__)
#define STUB                                                                                       \
    "hint 34\n" /* bti c */                                                                        \
    "stp x29, x30, [sp, -32]!\n"                                                                   \
    ".cfi_def_cfa_offset 32\n"                                                                     \
    ".cfi_offset 29, -32\n"                                                                        \
    ".cfi_offset 30, -24\n"                                                                        \
    "mov x29, sp\n"                                                                                \
    "stp x0, x1, [sp, 16]\n"                                                                       \
    "bl gm_route_dlsym\n"                                                                          \
    "mov x16, x0\n"                                                                                \
    "ldp x0, x1, [sp, 16]\n"                                                                       \
    "ldp x29, x30, [sp], 32\n"                                                                     \
    ".cfi_restore 30\n"                                                                            \
    ".cfi_restore 29\n"                                                                            \
    ".cfi_def_cfa_offset 0\n"                                                                      \
    "br x16\n"
#else
#error "gpumem runs on x86-64 and aarch64"
#endif

__asm__(".pushsection .text\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        ".p2align 4\n"
        "dlsym:\n"
        ".cfi_startproc\n"
        STUB
        ".cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection\n");
// clang-format on

/* Without a driver this library's exports do not exist: the lookup fails as it would have. */
static void *fail(void *handle, const char *name)
{
    (void)handle;
    void *volatile found = gm_real_dlsym()(RTLD_NEXT, name); /* No jump: this is who asks. */
    return found;
}

static void *look_in_library(void *handle, const char *name)
{
    struct gm_driver_hook *hook = gm_hook_by_symbol(name);
    void *found = gm_real_dlsym()(handle, name);
    if (gm_hook_is_export(hook, found) && !gm_next_symbol(name))
        return fail(handle, name);
    return found ? gm_hook_wrap(hook, found) : NULL;
}

__attribute__((used)) gm_dlsym_type *gm_route_dlsym(void *handle, const char *name)
{
    bool is_cuda = name[0] == 'c' && name[1] == 'u';
    if (is_cuda || strncmp(name, "PyInit_", strlen("PyInit_")) == 0)
        gm_start_python_stacks();
    if (!is_cuda || !gm_hook_by_symbol(name))
        return gm_real_dlsym();
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT)
        return look_in_library;
    return gm_next_symbol(name) ? gm_real_dlsym() : fail;
}
