/* All advice whose spelling depends on the framework, in one table. */
#ifndef GM_ANALYZER_PHRASES_H
#define GM_ANALYZER_PHRASES_H

enum gm_framework {
    GM_FRAMEWORK_PYTORCH,
    GM_FRAMEWORK_PADDLE,
    GM_FRAMEWORK_OWN, /* None: a program's own allocator, which reports through gpumem.h. */
    GM_FRAMEWORK_COUNT
};

enum gm_phrase {
    /* Names. */
    GM_SAY_FRAMEWORK,
    GM_SAY_MODULE,
    GM_SAY_CHECKPOINT,
    GM_SAY_NO_GRAD,
    GM_SAY_GRAD,
    GM_SAY_TENSOR,
    GM_SAY_TENSORS_TITLE,
    GM_SAY_EMPTY_CACHE,
    /* Sentences. */
    GM_SAY_NO_STEPS,
    GM_FIX_KEPT,
    GM_FIX_GROWING_TENSOR,
    GM_FIX_PLATEAU,
    GM_FIX_REPEAT_SIZES,
    GM_FIX_PINS,
    GM_FIX_REQUEST,
    GM_FIX_RESIDENT,
    GM_FIX_KEPT_GRAPH,
    GM_FIX_NATIVE_GRAPH,
    GM_FIX_CONTEXT_CYCLE,
    GM_FIX_EVALUATION,
    GM_FIX_STRAY_GRADIENTS,
    GM_FIX_CHECKPOINT_ON_GPU,
    GM_FIX_EMPTY_CACHE,
    GM_FIX_RELEASE_CACHE,
    GM_FIX_FRAGMENTATION,
    GM_FIX_PRIVATE_POOLS,
    GM_FIX_SHARED_CARD,
    GM_FIX_TENSORS_ON_WRONG_GPU,
    GM_FIX_CONTEXT_ON_WRONG_GPU,
    GM_FIX_ALL_ON_GPU_0,
    GM_FIX_LIMIT,
    GM_FIX_FORWARD,
    GM_FIX_BACKWARD,
    GM_FIX_OPTIMIZER,
    GM_FIX_OPTIMIZER_PEAK,
    GM_FIX_HUGE_TENSORS,
    GM_FIX_HALF_BATCH,
    GM_FIX_LARGE_MODEL,
    GM_PHRASE_COUNT
};

const char *gm_phrase(enum gm_framework framework, enum gm_phrase phrase);

#endif
