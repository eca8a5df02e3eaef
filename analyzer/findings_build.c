/* The finding on a build of PyTorch that has no kernels for the GPU. */
#include "analyzer/findings.h"

enum support {
    NOT_LISTED, /* The list names no NVIDIA architecture. */
    UNSUPPORTED,
    BY_PTX,
    BY_BINARY,
};

/*
 * "sm_86" runs on 8.6 and later minor versions, and "compute_86" on anything from 8.6 on. The
 * suffix "a" binds either to that very version, and "f" to its major one.
 */
static enum support support_by(const char *word, long capability)
{
    bool binary = gm_starts_with(word, "sm_");
    if (!binary && !gm_starts_with(word, "compute_"))
        return NOT_LISTED;
    char *suffix;
    long built = strtol(strchr(word, '_') + 1, &suffix, 10);
    if (built > capability || (*suffix == 'a' && built != capability) ||
        ((binary || *suffix == 'f') && built / 10 != capability / 10))
        return UNSUPPORTED;
    return binary ? BY_BINARY : BY_PTX;
}

static enum support support_in(const char *list, const char *version)
{
    char *dot;
    long major = strtol(version, &dot, 10), minor = *dot == '.' ? strtol(dot + 1, NULL, 10) : -1;
    enum support best = NOT_LISTED;
    if (major < 1 || major > 99 || minor < 0 || minor > 9)
        return best;
    for (const char *word = list; *word; word += strspn(word, " ")) {
        enum support support = support_by(word, 10 * major + minor);
        best = GM_MAX(best, support);
        word += strcspn(word, " ");
    }
    return best;
}

void gm_find_missing_architecture(struct gm_results *results,
                                  const struct gm_device_results *device)
{
    const char *list = gm_process_fact(device->process, "cuda_architectures");
    if (!list || device->framework != GM_FRAMEWORK_PYTORCH)
        return;
    enum support support = device->capability ? support_in(list, device->capability) : NOT_LISTED;
    if (support != UNSUPPORTED && support != BY_PTX)
        return;
    const char *summary = gm_results_format(
        results, "This PyTorch is built for %s, and has no binary for compute capability %s. %s",
        list, device->capability,
        support == BY_PTX ? "The driver must compile its kernels from PTX, which slows the start."
                          : "Its kernels will fail with \"no kernel image is available\".");
    /* Once for all ranks. */
    gm_vec_each (finding, &results->findings)
        if (finding->summary == summary)
            return;
    const char *fix = gm_results_format(
        results,
        "Install a build whose torch.cuda.get_arch_list() covers this GPU, or build one with "
        "TORCH_CUDA_ARCH_LIST=%s.",
        device->capability);
    gm_results_add_finding(
        results, (struct gm_finding){"missing_architecture",
                                     support == BY_PTX ? GM_SEVERITY_NOTE : GM_SEVERITY_ERROR,
                                     summary, fix, GM_UNKNOWN, NULL, device});
}
