#include "schemas/owner.h"

#include "base/text.h"
#include "schemas/library.h"

#include <ctype.h>
#include <strings.h>

static bool is_separator(char c)
{
    return c == '/' || c == '\\';
}

/* What follows the folder `name` at the start of `path`, or NULL. */
static const char *below(const char *path, const char *name)
{
    size_t length = strlen(name);
    return strncmp(path, name, length) == 0 && is_separator(path[length]) ? path + length + 1
                                                                          : NULL;
}

/* The start of the next component, or NULL after the last. */
static const char *next_component(const char *path)
{
    const char *separator = strpbrk(path, "/\\");
    return separator ? separator + 1 : NULL;
}

static const char *below_packages(const char *file)
{
    const char *found = NULL;
    for (const char *at = file, *rest; at; at = next_component(at))
        if ((rest = below(at, "site-packages")) || (rest = below(at, "dist-packages")))
            found = rest;
    return found;
}

static const char *below_standard_library(const char *file)
{
    bool windows = isalpha((unsigned char)file[0]) && file[1] == ':';
    for (const char *at = file, *rest; at; at = next_component(at)) {
        if (((rest = below(at, "lib")) || (rest = below(at, "lib64"))) &&
            gm_starts_with(rest, "python3"))
            return next_component(rest);
        if (windows && ((rest = below(at, "Lib")) || (rest = below(at, "lib"))) &&
            (strcasestr(file, "python") || strcasestr(file, "conda")))
            return rest;
    }
    return NULL;
}

static bool is_framework_package(const char *path)
{
    static const char *const names[] = {"torch",  "functorch", "torch_npu", "triton",
                                        "paddle", "gpumem",    "decorator"};
    /* Paddle 2 wraps its functions with that last one, which may be a single file. */
    if (strcmp(path, "decorator.py") == 0)
        return true;
    for (size_t i = 0; i < GM_COUNT(names); i++)
        if (below(path, names[i]))
            return true;
    return false;
}

/* A checkout of PyTorch, gpumem's own copy of its package, or code that PyTorch generated. */
static bool is_framework_elsewhere(const char *file)
{
    static const char *const parts[] = {
        "torch/nn/",
        "torch/autograd/",
        "torch/optim/",
        "torch/cuda/",
        "torch/amp/",
        "torch/utils/",
        "torch/_",
        "torch/distributed/",
        "torch/profiler/",
        "torch/functional.py",
        "torch/serialization.py",
        "torch/fx/",
        "python/gpumem/",
        "torchinductor_",
    };
    for (const char *at = file; at; at = next_component(at))
        for (size_t i = 0; i < GM_COUNT(parts); i++)
            if (gm_starts_with(at, parts[i]))
                return true;
    return gm_starts_with(file, "<eval_with_key>") || gm_starts_with(file, "<decorator-gen-");
}

/* The few lines that pip writes to start an installed program. */
static bool is_console_script(const char *file)
{
    const char *name = gm_basename(file);
    return name - file >= 5 && gm_starts_with(name - 5, "/bin/") && !strchr(name, '.');
}

enum gm_owner gm_owner_of(const char *file)
{
    const char *package = below_packages(file);
    if (package)
        return is_framework_package(package) ? GM_OWNER_FRAMEWORK : GM_OWNER_LIBRARY;
    if (!*file || is_framework_elsewhere(file))
        return GM_OWNER_FRAMEWORK;
    if (gm_starts_with(file, "<frozen ") || below_standard_library(file) || is_console_script(file))
        return GM_OWNER_PYTHON;
    return GM_OWNER_USER;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (*prefixes && !gm_starts_with(text, *prefixes))
        prefixes++;
    return *prefixes;
}

enum gm_owner gm_owner_of_library(const char *path)
{
    static const char *const runtimes[] = {
        "libc.so",   "libc-2.",   "libpthread", "ld-",         "libdl.",    "libdl-",   "libm.so",
        "libstdc++", "libc++",    "libgcc_s",   "libgomp",     "libomp.",   "libiomp5", "libffi",
        "libasan",   "libtsan",   "libc10",     "libtorch",    "libpaddle", "libphi.",  "libphi_",
        "libcuda.",  "libcudart", "linux-vdso", "libstandin.", NULL};
    static const char *const vendors[] = {"libnvidia", "libmkl_", NULL};
    static const char *const installed[] = {
        "/lib/",     "/lib64/",      "/usr/lib/",       "/usr/lib64/", "/usr/local/cuda",
        "/opt/rocm", "/opt/nvidia/", "/opt/conda/lib/", "/opt/intel/", NULL};
    const char *name = gm_basename(path), *package = below_packages(path);
    if (!*name || starts_with_any(name, runtimes) ||
        (package && (is_framework_package(package) || below(package, "cuda/bindings"))))
        return GM_OWNER_FRAMEWORK;
    const struct gm_known_library *known = gm_library_of_file(path);
    if (known && known->opener) /* Its allocator's frames would be in every site. */
        return GM_OWNER_FRAMEWORK;
    if (!package && (gm_starts_with(name, "libpython") || gm_starts_with(name, "python3") ||
                     below_standard_library(path)))
        return GM_OWNER_PYTHON;
    return package || known || starts_with_any(name, vendors) || starts_with_any(path, installed)
               ? GM_OWNER_LIBRARY
               : GM_OWNER_USER;
}

/* Templates, inline functions and static libraries put others' code into the user's program. */
enum gm_owner gm_owner_of_native(const char *library, const char *file, const char *function)
{
    static const char *const runtimes[] = {
        "std::", "__gnu_cxx::", "c10::",      "at::",     "torch::",      "pybind11::", "thrust::",
        "cub::", "__cudart",    "libcudart_", "cudart::", "operator new", NULL};
    static const char *const headers[] = {"/include/c++/", "/include/ATen/", "/include/c10/",
                                          "/include/torch/", "/cuda_runtime"};
    enum gm_owner owner = gm_owner_of_library(library);
    if (owner != GM_OWNER_USER)
        return owner;
    bool is_runtime =
        starts_with_any(function, runtimes) ||
        (!*file && gm_starts_with(function, "cuda") && isupper((unsigned char)function[4]));
    for (size_t i = 0; i < GM_COUNT(headers); i++)
        is_runtime |= strstr(file, headers[i]) != NULL;
    if (is_runtime)
        return GM_OWNER_FRAMEWORK;
    return gm_starts_with(file, "/usr/include/") || below_packages(file) ? GM_OWNER_LIBRARY
                                                                         : GM_OWNER_USER;
}

const char *gm_import_path(const char *file)
{
    const char *rest = below_packages(file);
    if (!rest)
        rest = below_standard_library(file);
    return rest ? rest : file;
}
