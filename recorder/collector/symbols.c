#include "base/text.h"
#include "base/units.h"
#include "recorder/collector/symbols_parts.h"

#include <gelf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define INTERPRETER "_PyEval_EvalFrameDefault"

struct gm_symbols {
    struct stat status;
    char *path;
    struct gm_elf main, debug;
    _Atomic bool is_read;

    gm_spans functions; /* The values point to their symbols. */
    struct gm_lines *lines;
    bool has_interpreter;
};

static void add_functions(struct gm_symbols *symbols, Elf *elf, Elf_Scn *section, size_t names)
{
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size || !symbol.st_shndx)
            continue;
        const char *name = elf_strptr(elf, names, symbol.st_name);
        if (!name)
            continue;
        symbols->has_interpreter |= strcmp(name, INTERPRETER) == 0;
        gm_vec_push(
            &symbols->functions,
            (struct gm_span){symbol.st_value, symbol.st_value + symbol.st_size, (uintptr_t)name});
    }
}

/* Returns whether the table was there. */
static bool read_table(struct gm_symbols *symbols, Elf *elf, uint32_t type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            add_functions(symbols, elf, section, header.sh_link);
    return symbols->functions.count;
}

static void *read_file(void *argument)
{
    struct gm_symbols *symbols = argument;
    Elf *elf = symbols->main.elf;
    symbols->lines = gm_lines_read(elf);
    if (elf && !symbols->lines) {
        symbols->debug = gm_elf_debug_file(elf, symbols->path);
        symbols->lines = gm_lines_read(symbols->debug.elf);
    }
    if (!read_table(symbols, elf, SHT_SYMTAB) &&
        !read_table(symbols, symbols->debug.elf, SHT_SYMTAB))
        read_table(symbols, elf, SHT_DYNSYM);
    gm_spans_sort(&symbols->functions);
    gm_elf_finish(symbols->main);
    gm_elf_finish(symbols->debug);
    symbols->is_read = true;
    return NULL;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

struct gm_symbols *gm_symbols_open(int file, const char *path)
{
    static GM_VEC(struct gm_symbols *) all;
    struct stat status = {0};
    fstat(file, &status);
    gm_vec_each (known, &all)
        if (is_same_file(&(*known)->status, &status)) {
            close(file);
            return *known;
        }
    elf_version(EV_CURRENT);
    struct gm_symbols *symbols = gm_alloc(1, sizeof(*symbols));
    symbols->status = status;
    symbols->path = gm_strdup(path);
    symbols->main = gm_elf_begin(file);
    symbols->debug.file = -1;
    gm_vec_push(&all, symbols);
    pthread_t thread;
    if (pthread_create(&thread, NULL, read_file, symbols) == 0)
        pthread_detach(thread);
    else
        read_file(symbols);
    return symbols;
}

bool gm_symbols_wait(struct gm_symbols *symbols, int wait_ms)
{
    for (int i = 0; i < wait_ms && !symbols->is_read; i++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return symbols->is_read;
}

static const char *symbol_at(const struct gm_symbols *symbols, uint64_t address)
{
    const struct gm_span *span = gm_spans_find(&symbols->functions, address);
    return span ? (const char *)(uintptr_t)span->value : "";
}

bool gm_symbols_have_interpreter(const struct gm_symbols *symbols)
{
    return symbols->has_interpreter;
}

bool gm_symbols_is_interpreter(const struct gm_symbols *symbols, uint64_t address)
{
    return gm_starts_with(symbol_at(symbols, address), INTERPRETER);
}

gm_symbol_frames gm_symbols_find(struct gm_symbols *symbols, uint64_t address)
{
    gm_symbol_frames frames = {0};
    if (symbols->lines)
        gm_lines_find(symbols->lines, address, &frames);
    if (!frames.count)
        gm_vec_push(&frames, (struct gm_symbol_frame){gm_strdup(""), gm_strdup(""), 0});
    /* For a C++ function that is not exported, only the symbol has the class and the namespace. */
    const char *symbol = symbol_at(symbols, address);
    if (!*frames.at->function ||
        (gm_starts_with(symbol, "_Z") && !strstr(frames.at->function, "::"))) {
        free(frames.at->function);
        frames.at->function = gm_symbol_name(symbol);
    }
    return frames;
}

void gm_symbol_frames_deinit(gm_symbol_frames *frames)
{
    gm_vec_each (frame, frames) {
        free(frame->function);
        free(frame->file);
    }
    gm_vec_deinit(frames);
}
