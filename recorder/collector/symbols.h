/*
 * The names and source lines in an ELF file. Addresses are the file's own. Only files on this
 * machine are read: no debuginfod server is asked.
 */
#ifndef GM_COLLECTOR_SYMBOLS_H
#define GM_COLLECTOR_SYMBOLS_H

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

struct gm_symbols;

/** A function's place. The strings are "" where unknown. */
struct gm_symbol_frame {
    char *function, *file;
    uint32_t line;
};

typedef GM_VEC(struct gm_symbol_frame) gm_symbol_frames;

/**
 * Takes over the descriptor, and starts to read the file in a thread. A file is read once, however
 * many processes use it, and stays until the program ends.
 */
struct gm_symbols *gm_symbols_open(int file, const char *path);
/** Waits at most so long, and returns whether the file is read. The rest need that. */
bool gm_symbols_wait(struct gm_symbols *symbols, int wait_ms);

/** Whether it holds CPython's interpreter, and whether the address is in that one function. */
bool gm_symbols_have_interpreter(const struct gm_symbols *symbols);
bool gm_symbols_is_interpreter(const struct gm_symbols *symbols, uint64_t address);

/** The functions at an address, outermost first: one, and those inlined into it. */
gm_symbol_frames gm_symbols_find(struct gm_symbols *symbols, uint64_t address);
void gm_symbol_frames_deinit(gm_symbol_frames *frames);

/**
 * A symbol as people know it: demangled, without types of parameters and result, and with long
 * template arguments as "<...>". The caller frees it.
 */
char *gm_symbol_name(const char *symbol);

#endif
