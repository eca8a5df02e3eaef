/* DWARF. libdw's own searches need .debug_aranges, which clang omits, and walk a whole unit. */
#include "base/text.h"
#include "recorder/collector/symbols_parts.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    MAX_NESTING = 200
};

/* Entries of one kind, by the addresses of their code. */
struct index {
    GM_VEC(Dwarf_Die) entries;
    gm_spans spans;
};

struct gm_lines {
    Dwarf *dwarf;
    struct index units;
    struct index *functions; /* By unit, made on demand. */
};

static void add_entry(struct index *index, Dwarf_Die *entry)
{
    size_t before = index->spans.count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;)
        if (start && start < end) /* Code that the linker dropped is at 0. */
            gm_vec_push(&index->spans, (struct gm_span){start, end, index->entries.count});
    if (index->spans.count > before)
        gm_vec_push(&index->entries, *entry);
}

struct gm_lines *gm_lines_read(Elf *elf)
{
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return NULL;
    struct gm_lines *lines = gm_alloc(1, sizeof(*lines));
    lines->dwarf = dwarf;
    Dwarf_Die entry;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &entry, NULL) == 0;)
        add_entry(&lines->units, &entry);
    gm_spans_sort(&lines->units.spans);
    lines->functions = gm_alloc(lines->units.entries.count + 1, sizeof(*lines->functions));
    return lines;
}

/* Functions may lie in namespaces, classes and other functions. */
static void index_functions(struct index *index, Dwarf_Die *unit)
{
    Dwarf_Die path[MAX_NESTING];
    int depth = dwarf_child(unit, path) == 0 ? 0 : -1;
    while (depth >= 0) {
        if (dwarf_tag(&path[depth]) == DW_TAG_subprogram)
            add_entry(index, &path[depth]);
        if (depth + 1 < MAX_NESTING && dwarf_child(&path[depth], &path[depth + 1]) == 0)
            depth++;
        else
            while (depth >= 0 && dwarf_siblingof(&path[depth], &path[depth]) != 0)
                depth--;
    }
    gm_spans_sort(&index->spans);
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) == 0 ? number : 0;
}

static void enter(gm_symbol_frames *frames, Dwarf_Die *function)
{
    const char *name = text_of(function, DW_AT_linkage_name);
    if (!name)
        name = text_of(function, DW_AT_name);
    gm_vec_push(frames, (struct gm_symbol_frame){gm_symbol_name(name ? name : ""), NULL, 0});
}

/* Says where the innermost function so far is. */
static void locate(gm_symbol_frames *frames, Dwarf_Die *unit, const char *file, Dwarf_Word line)
{
    struct gm_symbol_frame *frame = gm_vec_last(frames);
    const char *folder = text_of(unit, DW_AT_comp_dir);
    frame->line = file ? (uint32_t)line : 0;
    frame->file = file && *file != '/' && folder && !gm_starts_with(file, folder)
                      ? gm_format("%s/%s", folder, file)
                      : gm_strdup(file ? file : "");
}

/* Moves to the block or inlined call in `scope` that holds the address. */
static bool narrow(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    return false;
}

static void follow_inlining(Dwarf_Die *unit, Dwarf_Die scope, uint64_t address,
                            gm_symbol_frames *frames)
{
    Dwarf_Files *files = NULL;
    dwarf_getsrcfiles(unit, &files, NULL);
    enter(frames, &scope);
    for (int depth = 0; depth < MAX_NESTING && narrow(&scope, address); depth++) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        locate(frames, unit, dwarf_filesrc(files, number_of(&scope, DW_AT_call_file), NULL, NULL),
               number_of(&scope, DW_AT_call_line));
        enter(frames, &scope);
    }
}

/* With -gsplit-dwarf, the functions are in a file beside the object file. */
static Dwarf_Die full_unit(Dwarf_Die *unit)
{
    uint8_t type;
    Dwarf_Die split = {0};
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    return split.addr && type == DW_UT_skeleton ? split : *unit;
}

void gm_lines_find(struct gm_lines *lines, uint64_t address, gm_symbol_frames *frames)
{
    const struct gm_span *span = gm_spans_find(&lines->units.spans, address);
    if (!span)
        return;
    Dwarf_Die *unit = &lines->units.entries.at[span->value];
    struct index *functions = &lines->functions[span->value];
    if (!functions->entries.count) {
        Dwarf_Die full = full_unit(unit);
        index_functions(functions, &full);
    }
    span = gm_spans_find(&functions->spans, address);
    if (span)
        follow_inlining(unit, functions->entries.at[span->value], address, frames);
    else
        gm_vec_push(frames, (struct gm_symbol_frame){gm_strdup(""), NULL, 0});
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line = 0;
    dwarf_lineno(row, &line);
    locate(frames, unit, dwarf_linesrc(row, NULL, NULL), (Dwarf_Word)line);
}
