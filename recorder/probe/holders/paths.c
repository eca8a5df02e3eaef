#include "recorder/probe/holders/paths.h"

#include "base/hash.h"
#include "base/memory.h"
#include "recorder/probe/holders/tensors.h"
#include "schemas/event.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    MAX_PATHS = 50000,
    MAX_DEPTH = 24,
    MAX_NAMED_KEYS = 8, /* A dict with more is a collection, not a record. */
    NAME_BYTES = 80,
    NEEDED = -1,
};

static struct gm_path *path_at(const struct gm_roster *paths, uint32_t path)
{
    return gm_roster_at(paths, path);
}

uint32_t gm_paths_extend(struct gm_roster *paths, uint32_t parent, enum gm_holder_kind kind,
                         const char *label, const char *type)
{
    uint64_t key =
        gm_hash_word(gm_hash_bytes(label, strlen(label)) + ((uint64_t)parent << 8 | kind));
    uint32_t depth = parent ? path_at(paths, parent)->depth + 1 : 0,
             number = gm_roster_find(paths, key);
    if (!number) {
        number = paths->count < MAX_PATHS && depth < MAX_DEPTH ? gm_roster_add(paths, key) : 0;
        if (!number)
            return parent;
        enum gm_holder_kind root_kind = parent ? path_at(paths, parent)->root_kind : kind;
        *path_at(paths, number) =
            (struct gm_path){key, parent, depth, kind, root_kind, 0, -1, -1, type, ""};
        snprintf(path_at(paths, number)->label, sizeof(path_at(paths, number)->label), "%s", label);
    }
    path_at(paths, number)->objects++;
    return number;
}

static void describe(struct gm_roster *paths, uint32_t number, gm_object object)
{
    struct gm_path *path = path_at(paths, number);
    path->type = gm_class_of(object);
    path->length = GM_MAX(path->length, gm_object_length(object));
    path->bound = GM_MIN(gm_object_bound(object), GM_MAX_SIZE);
}

GM_PRINTF(5, 6)
static uint32_t extend(struct gm_roster *paths, uint32_t parent, enum gm_holder_kind kind,
                       gm_object object, const char *format, ...)
{
    char label[sizeof(path_at(paths, 1)->label)];
    va_list args;
    va_start(args, format);
    vsnprintf(label, sizeof(label), format, args);
    va_end(args);
    uint32_t path = gm_paths_extend(paths, parent, kind, label, "");
    if (path != parent && object)
        describe(paths, path, object);
    return path;
}

static void name_root(struct gm_roster *paths, struct gm_reached *reached,
                      const struct gm_root *root)
{
    gm_object object = (gm_object)reached->object;
    char name[NAME_BYTES] = "main";
    if (root->scope)
        gm_py_text(gm_py_layout(), root->scope, name, sizeof(name));
    if (root->kind == GM_HOLDER_NATIVE || root->kind == GM_HOLDER_GARBAGE) {
        reached->path = extend(paths, 0, root->kind, object, "<%s %s>",
                               root->kind == GM_HOLDER_NATIVE ? "natively held" : "unreachable",
                               gm_class_of(object));
        return;
    }
    reached->path = extend(paths, 0, root->kind, NULL, "%s", name);
    reached->is_namespace = !root->variable;
    if (reached->path)
        path_at(paths, reached->path)->objects = 1;
    if (reached->path && root->variable) {
        gm_py_text(gm_py_layout(), root->variable, name, sizeof(name));
        reached->path = extend(paths, reached->path, GM_HOLDER_MEMBER, object, ".%s", name);
    }
}

static bool find_key(gm_object dict, gm_object value, char *name)
{
    gm_object key, candidate;
    for (ssize_t position = 0; gm_python.dict_next(dict, &position, &key, &candidate);) {
        if (candidate == value && gm_object_is(key, GM_TYPE_STRING)) {
            gm_py_text(gm_py_layout(), key, name, NAME_BYTES);
            return true;
        }
    }
    return false;
}

static bool is_part_list(const char *name)
{
    return strcmp(name, "_buffers") == 0 || strcmp(name, "_parameters") == 0 ||
           strcmp(name, "_modules") == 0 || strcmp(name, "_sub_layers") == 0;
}

static bool is_optimizer_state(const char *name)
{
    return strcmp(name, "state") == 0 || strcmp(name, "_accumulators") == 0 ||
           strcmp(name, "_master_weights") == 0;
}

/* A module keeps its parts in dicts, and shows them as attributes. */
static void name_attribute(const struct gm_reach *reach, struct gm_roster *paths,
                           struct gm_reached *reached, const char *name)
{
    gm_object object = (gm_object)reached->object;
    const struct gm_reached *owner = gm_reached_at(reach, reached->parent);
    if (owner->is_namespace && owner->parent)
        owner = gm_reached_at(reach, owner->parent);
    if (gm_is_module((gm_object)owner->object) && gm_object_is(object, GM_TYPE_DICT) &&
        is_part_list(name)) {
        reached->is_namespace = true;
        reached->role = strcmp(name, "_buffers") == 0 ? GM_ROLE_BUFFER : GM_ROLE_NONE;
        return;
    }
    if (gm_is_optimizer((gm_object)owner->object) && is_optimizer_state(name))
        reached->role = GM_ROLE_OPTIMIZER_STATE;
    reached->path = extend(paths, reached->path, GM_HOLDER_MEMBER, object, ".%s", name);
}

static void name_item(struct gm_roster *paths, struct gm_reached *reached, gm_object container)
{
    gm_object object = (gm_object)reached->object;
    char key[NAME_BYTES];
    if (gm_object_is(container, GM_TYPE_DICT) && gm_python.dict_size(container) <= MAX_NAMED_KEYS &&
        find_key(container, object, key))
        reached->path = extend(paths, reached->path, GM_HOLDER_MEMBER, object, "['%s']", key);
    else
        reached->path = extend(paths, reached->path, GM_HOLDER_MEMBER, object, "[*]");
}

static bool is_frame_link(gm_object object)
{
    return gm_type_of(object) == gm_python.traceback_type ||
           gm_type_of(object) == gm_python.frame_type;
}

/* An object that needs no name of its own keeps its parent's path. */
static void name_child(const struct gm_reach *reach, struct gm_roster *paths,
                       struct gm_reached *reached)
{
    const struct gm_reached *above = gm_reached_at(reach, reached->parent);
    gm_object object = (gm_object)reached->object, parent = (gm_object)above->object;
    char name[NAME_BYTES];
    if (gm_type_of(parent) == gm_python.cell_type) {
        describe(paths, reached->path, object);
    } else if (is_frame_link(object) && !above->is_namespace) {
        bool is_traceback = gm_type_of(object) == gm_python.traceback_type;
        if (!is_frame_link(parent))
            reached->path =
                extend(paths, reached->path, is_traceback ? GM_HOLDER_TRACEBACK : GM_HOLDER_MEMBER,
                       object, is_traceback ? ".__traceback__" : ".<frame>");
    } else if (above->is_namespace && find_key(parent, object, name)) {
        name_attribute(reach, paths, reached, name);
    } else if (gm_object_length(parent) >= 0) {
        name_item(paths, reached, parent);
    } else {
        gm_object *slot = gm_python.dict_slot(parent), dict = slot ? *slot : NULL;
        const char *member = gm_member_name(parent, object);
        if (dict == object)
            reached->is_namespace = true;
        else if (member || (dict && find_key(dict, object, name)))
            name_attribute(reach, paths, reached, member ? member : name);
        else
            reached->path = extend(paths, reached->path, GM_HOLDER_MEMBER, object, ".<%s>",
                                   is_frame_link(parent) ? "local" : gm_class_of(object));
    }
}

static void name_entry(const struct gm_reach *reach, struct gm_roster *paths, uint32_t entry)
{
    struct gm_reached *reached = gm_reached_at(reach, entry);
    const struct gm_reached *above = reached->parent ? gm_reached_at(reach, reached->parent) : NULL;
    uint32_t root = above ? 0 : gm_roster_find(&reach->roots, entry);
    reached->path = above ? above->path : 0;
    reached->role = above ? above->role : GM_ROLE_NONE;
    reached->module = gm_is_module((gm_object)reached->object) ? entry : above ? above->module : 0;
    if (root)
        name_root(paths, reached, gm_roster_at(&reach->roots, root));
    else if (reached->path)
        name_child(reach, paths, reached);
}

void gm_paths_name(struct gm_reach *reach, struct gm_roster *paths)
{
    for (uint32_t entry = reach->objects.count; entry > 0; entry--) {
        struct gm_reached *reached = gm_reached_at(reach, entry);
        if (gm_is_tensor((gm_object)reached->object))
            reached->path = (uint32_t)NEEDED;
        if (reached->path && reached->parent)
            gm_reached_at(reach, reached->parent)->path = (uint32_t)NEEDED;
    }
    for (uint32_t entry = 1; entry <= reach->objects.count; entry++)
        if (gm_reached_at(reach, entry)->path)
            name_entry(reach, paths, entry);
}
