#include "recorder/probe/holders/claims.h"

#include "base/memory.h"
#include "recorder/probe/clock.h"
#include "recorder/probe/holders/tensors.h"
#include "recorder/probe/link.h"
#include "recorder/probe/torch.h"

#include <stdlib.h>

enum {
    CLOCK_EVERY = 256
};

/* The graph behind a tensor. */
struct graph {
    uint64_t node, id;
    const struct gm_tensor_reader *reader;
    uint32_t path;
    int rank; /* Of graphs that share nodes, that of the lowest rank claims them. */
};

struct claims {
    const struct gm_reach *reach;
    struct gm_roster *paths;
    struct gm_peek peek;
    const struct gm_tensor_reader *reader; /* Of the tensor at hand. */
    struct gm_roster graphs;
    struct gm_roster nodes; /* Those visited, in the order of the walk. */
    unsigned work;
};

static bool has_time(struct claims *claims)
{
    return ++claims->work % CLOCK_EVERY ||
           gm_clock_us(CLOCK_THREAD_CPUTIME_ID) <= claims->reach->deadline_us;
}

static void send_claim(struct gm_wire_claim claim, const char *module)
{
    gm_link_lock();
    gm_link_send_texts(&claim.header, GM_WIRE_CLAIM, sizeof(claim), module, NULL);
    gm_link_unlock();
}

static bool names_state(const char *label)
{
    static const char *const parts[] = {"hidden", "state", "memory", "mems", "carry"};
    static const char *const names[] = {".h", ".c", ".hx", ".cx", ".hn", ".h_n", ".h0", ".hid"};
    for (size_t i = 0; i < GM_COUNT(parts); i++)
        if (strstr(label, parts[i]))
            return true;
    for (size_t i = 0; i < GM_COUNT(names); i++)
        if (strcmp(label, names[i]) == 0)
            return true;
    return false;
}

/*
 * A recurrent state, the output and the loss all lead to the whole history, but it is the state
 * that carries it on. One moment does not show which is which, so their names break the tie.
 */
static int rank_of(const struct gm_roster *paths, uint32_t number)
{
    int rank = 1;
    const struct gm_path *path = gm_roster_at(paths, number);
    if (path->root_kind > GM_HOLDER_LOCALS)
        return 3;
    for (; path->parent; path = gm_roster_at(paths, path->parent)) {
        if (strstr(path->label, "loss"))
            return 2;
        rank = names_state(path->label) ? 0 : rank;
    }
    return rank;
}

static void add_graph(struct claims *claims, uint64_t node, uint32_t path)
{
    int rank = rank_of(claims->paths, path);
    uint32_t known = gm_roster_find(&claims->graphs, node);
    uint32_t number = known ? known : gm_roster_add(&claims->graphs, node);
    struct graph *graph = number ? gm_roster_at(&claims->graphs, number) : NULL;
    if (graph && (!known || rank < graph->rank))
        *graph = (struct graph){
            node, claims->reader->node(&claims->peek, node).id, claims->reader,
            gm_paths_extend(claims->paths, path, GM_HOLDER_GRAPH, ".grad_fn", "autograd graph"),
            rank};
}

static void claim_tensor(struct claims *claims, struct gm_tensor tensor, uint32_t path,
                         enum gm_role role, const char *module)
{
    if (tensor.data)
        send_claim(
            (struct gm_wire_claim){
                .path = path, .role = role, .first = tensor.data, .count = tensor.elements},
            role ? module : "");
    if (tensor.node && path)
        add_graph(claims, tensor.node, path);
}

static void claim_entry(struct claims *claims, const struct gm_reached *reached)
{
    gm_object object = (gm_object)reached->object;
    const char *module =
        reached->module
            ? gm_class_of((gm_object)gm_reached_at(claims->reach, reached->module)->object)
            : "";
    bool is_parameter = gm_is_parameter(object);
    const struct gm_tensor_reader *reader = claims->reader = gm_reader_of(object);
    struct gm_tensor tensor = reader->tensor(&claims->peek, reader->impl(object));
    claim_tensor(claims, tensor, reached->path, is_parameter ? GM_ROLE_PARAMETER : reached->role,
                 module);
    struct gm_tensor gradient = reader->tensor(&claims->peek, tensor.gradient);
    if (gradient.data)
        claim_tensor(
            claims, gradient,
            gm_paths_extend(claims->paths, reached->path, GM_HOLDER_MEMBER, ".grad", "Tensor"),
            GM_ROLE_GRADIENT, module);
}

/* The nodes of one forward pass have consecutive numbers, and a walk meets them nearly in order. */
static void claim_node(struct gm_wire_claim *range, uint64_t id)
{
    if (range->count && (id == range->first - 1 || id == range->first + range->count)) {
        range->first = GM_MIN(range->first, id);
        range->count++;
        return;
    }
    if (range->count)
        send_claim(*range, "");
    range->first = id;
    range->count = 1;
}

static bool walk_graph(struct claims *claims, const struct graph *graph)
{
    struct gm_wire_claim range = {.path = graph->path, .of_nodes = true};
    uint32_t number = gm_roster_add(&claims->nodes, graph->node);
    for (; number && number <= claims->nodes.count && has_time(claims); number++) {
        struct gm_node node = graph->reader->node(
            &claims->peek, *(const uint64_t *)gm_roster_at(&claims->nodes, number));
        if (node.id)
            claim_node(&range, node.id);
        while (node.first_edge < node.edges_end)
            graph->reader->follow(&claims->peek, &node, &claims->nodes);
    }
    if (range.count)
        send_claim(range, "");
    return !number || number > claims->nodes.count;
}

/* Within a rank the oldest is first, so that a result does not claim what it came from. */
static int in_order_of_claim(const void *left, const void *right)
{
    const struct graph *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank - b->rank;
    return a->id < b->id ? -1 : a->id > b->id;
}

static bool claim_all(struct claims *claims)
{
    for (uint32_t entry = 1; entry <= claims->reach->objects.count; entry++) {
        const struct gm_reached *reached = gm_reached_at(claims->reach, entry);
        if (!reached->path || !gm_is_tensor((gm_object)reached->object))
            continue;
        if (!has_time(claims))
            return false;
        claim_entry(claims, reached);
    }
    if (claims->graphs.count)
        qsort(claims->graphs.entries, claims->graphs.count, sizeof(struct graph),
              in_order_of_claim);
    for (uint32_t number = 1; number <= claims->graphs.count; number++)
        if (!walk_graph(claims, gm_roster_at(&claims->graphs, number)))
            return false;
    return !claims->nodes.full;
}

static void send_paths(const struct gm_roster *paths)
{
    gm_link_lock();
    for (uint32_t number = 1; number <= paths->count; number++) {
        const struct gm_path *path = gm_roster_at(paths, number);
        struct gm_wire_path record = {.parent = path->parent,
                                      .kind = path->kind,
                                      .objects = path->objects,
                                      .length = path->length,
                                      .bound = path->bound};
        gm_link_send_texts(&record.header, GM_WIRE_PATH, sizeof(record), path->label, path->type);
    }
    gm_link_unlock();
}

bool gm_claims_send(const struct gm_reach *reach, struct gm_roster *paths)
{
    struct claims claims = {
        .reach = reach,
        .paths = paths,
        .peek = gm_peek_open(),
        .graphs.entry_size = sizeof(struct graph),
        .nodes.entry_size = sizeof(uint64_t),
    };
    bool complete = claim_all(&claims);
    send_paths(paths);
    gm_peek_close(&claims.peek);
    gm_roster_deinit(&claims.graphs);
    gm_roster_deinit(&claims.nodes);
    return complete;
}
