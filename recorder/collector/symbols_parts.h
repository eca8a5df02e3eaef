/* What the symbols_*.c files share. */
#ifndef GM_COLLECTOR_SYMBOLS_PARTS_H
#define GM_COLLECTOR_SYMBOLS_PARTS_H

#include "recorder/collector/symbols.h"

#include <libelf.h>

/* symbols_spans.c */

/** Addresses from `start` up to `end`, and what they belong to. */
struct gm_span {
    uint64_t start, end, value;
};

typedef GM_VEC(struct gm_span) gm_spans;

void gm_spans_sort(gm_spans *spans);
/** The last span that starts at or before the address, if it holds it; else NULL. */
const struct gm_span *gm_spans_find(const gm_spans *spans, uint64_t address);

/* symbols_files.c */

/** An ELF file whose descriptor stays open until gm_elf_finish(). */
struct gm_elf {
    Elf *elf; /* NULL if it could not be read. */
    int file;
};

struct gm_elf gm_elf_begin(int file);
/** Closes the descriptor. What has been read stays. */
void gm_elf_finish(struct gm_elf elf);
/** The file to which the debug information was moved, found by build id or by debug link. */
struct gm_elf gm_elf_debug_file(Elf *elf, const char *path);

/* symbols_lines.c */

struct gm_lines;

/** NULL if the file has no debug information. */
struct gm_lines *gm_lines_read(Elf *elf);
/** Adds the functions at an address, outermost first; or none. */
void gm_lines_find(struct gm_lines *lines, uint64_t address, gm_symbol_frames *frames);

#endif
