#include "recorder/collector/feed.h"
#include "recorder/collector/symbols.h"

/* The merged stack is put together from the inside, as the Python stack is taken apart. */
struct merge {
    struct gm_feed *feed;
    const struct gm_wire_native_stack *wire;
    uint32_t rest;                  /* The part of the Python stack that is not placed yet. */
    size_t entry;                   /* The next call of the interpreter. */
    GM_VEC(struct gm_stack) frames; /* Innermost first, and without their parents. */
};

static bool node_is_next(const struct merge *merge)
{
    const struct gm_run *run = merge->feed->store->run;
    return merge->rest && run->frames.at[run->stacks.at[merge->rest].frame].kind == GM_FRAME_NODE;
}

static void take_frame(struct merge *merge)
{
    struct gm_stack next = merge->feed->store->run->stacks.at[merge->rest];
    gm_vec_push(&merge->frames, next);
    merge->rest = next.parent;
}

static void take_entry(struct merge *merge)
{
    if (merge->entry == merge->wire->entries)
        return;
    for (uint64_t left = merge->wire->words[merge->wire->depth + merge->entry++];
         left && merge->rest; take_frame(merge))
        left -= !node_is_next(merge);
}

static void take_native(struct merge *merge, struct gm_library *library, uint64_t address)
{
    const struct gm_run *run = merge->feed->store->run;
    const gm_frame_ids *ids = gm_library_frames(merge->feed, library, address);
    if (node_is_next(merge) && strcmp(gm_run_text(run, run->frames.at[*ids->at].function),
                                      "torch::autograd::Engine::evaluate_function") == 0)
        take_frame(merge);
    for (size_t i = ids->count; i-- > 0;)
        gm_vec_push(&merge->frames, (struct gm_stack){.frame = ids->at[i]});
}

static struct gm_library *library_at(const struct merge *merge, size_t depth)
{
    return gm_libraries_find(&merge->feed->native.libraries, merge->wire->words[depth]);
}

static bool is_named(const struct gm_library *library, const char *start)
{
    return library && gm_starts_with(gm_basename(library->path), start);
}

static bool is_python(const struct merge *merge, const struct gm_library *library)
{
    return merge->wire->has_python && library && library->symbols &&
           gm_symbols_have_interpreter(library->symbols);
}

static bool is_entry(const struct merge *merge, size_t depth)
{
    const struct gm_library *library = library_at(merge, depth);
    return is_python(merge, library) &&
           gm_symbols_is_interpreter(library->symbols,
                                     merge->wire->words[depth] - library->wire.bias);
}

static bool is_libc(const struct gm_library *library)
{
    return is_named(library, "libc.so") || is_named(library, "libc-2.") ||
           is_named(library, "libpthread");
}

/* A thread starts in libc, and a program in its _start, which calls libc. */
static size_t depth_without_start(const struct merge *merge)
{
    size_t depth = merge->wire->depth;
    if (depth >= 2 && depth < GM_WIRE_MAX_NATIVE_DEPTH && is_libc(library_at(merge, depth - 2)))
        depth--;
    while (depth && is_libc(library_at(merge, depth - 1)))
        depth--;
    return depth;
}

/*
 * The compiler moves rare instructions, such as that for `@`, out of the interpreter's function,
 * and in a stripped Python nothing names that part. A call that is missed is thus the innermost.
 */
static bool misses_an_entry(const struct merge *merge)
{
    size_t found = 0;
    for (size_t depth = 0; depth < merge->wire->depth; depth++)
        found += is_entry(merge, depth);
    return found < merge->wire->entries && merge->wire->depth < GM_WIRE_MAX_NATIVE_DEPTH;
}

static void take_all(struct merge *merge)
{
    bool missed = misses_an_entry(merge);
    for (size_t depth = 0, end = depth_without_start(merge); depth < end; depth++) {
        struct gm_library *library = library_at(merge, depth);
        if (is_python(merge, library)) {
            if (missed)
                take_entry(merge);
            if (is_entry(merge, depth))
                take_entry(merge);
            missed = false;
        } else if (library && !is_named(library, GM_PROBE_FILE) &&
                   !is_named(library, GM_DRIVER_FILE)) {
            take_native(merge, library, merge->wire->words[depth]);
        }
    }
}

void gm_native_define(struct gm_feed *feed, const struct gm_wire_native_stack *wire)
{
    struct merge merge = {feed, wire, .rest = gm_frames_stack(&feed->frames, wire->python_stack)};
    take_all(&merge);
    /* On an autograd thread, the rest is the stack of the backward() call. */
    uint32_t stack = merge.rest;
    for (size_t i = merge.frames.count; i-- > 0;) {
        merge.frames.at[i].parent = stack;
        stack = gm_run_stack(feed->store->run, merge.frames.at[i]);
    }
    gm_vec_deinit(&merge.frames);
    *gm_map_put(&feed->native.stacks, wire->id) = stack;
    feed->native.has_python = wire->has_python;
}

/* A Python job's analysis rests on its Python stacks, so that --native does not change it. */
void gm_native_place(struct gm_native *native, const struct gm_wire_event *event,
                     struct gm_origin *origin)
{
    const uint32_t *stack =
        event->native_stack ? gm_map_find(&native->stacks, event->native_stack) : NULL;
    if (stack && native->has_python && !event->is_native)
        origin->native_stack = *stack;
    else if (stack)
        origin->stack = *stack;
}

void gm_native_deinit(struct gm_native *native)
{
    gm_libraries_deinit(&native->libraries);
    gm_vec_each (pattern, &native->skipped)
        free(*pattern);
    gm_vec_deinit(&native->skipped);
    gm_map_deinit(&native->stacks);
}
