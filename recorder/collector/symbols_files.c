#include "base/text.h"
#include "base/units.h"
#include "recorder/collector/sources.h"
#include "recorder/collector/symbols_parts.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/* A mapped file that is then overwritten would end us with SIGBUS, so only huge ones are mapped. */
struct gm_elf gm_elf_begin(int file)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return (struct gm_elf){NULL, file};
    Elf_Cmd how = status.st_size > 1024 * GM_MIB ? ELF_C_READ_MMAP : ELF_C_READ;
    return (struct gm_elf){elf_begin(file, how, NULL), file};
}

void gm_elf_finish(struct gm_elf elf)
{
    if (elf.elf)
        elf_cntl(elf.elf, ELF_C_FDDONE);
    if (elf.file >= 0)
        close(elf.file);
}

/* In hex; "" if there is none. */
static char *build_id_of(Elf *elf)
{
    struct gm_text text = {0};
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    for (ssize_t i = 0; i < size; i++)
        gm_text_printf(&text, "%02x", ((const unsigned char *)bytes)[i]);
    return gm_text_take(&text);
}

/* Takes over the path. */
static bool try_debug_file(char *path, const char *build_id, struct gm_elf *found)
{
    struct gm_elf debug = gm_elf_begin(gm_open_plain_file(path));
    free(path);
    GM_AUTO(gm_free) char *its_id = debug.elf ? build_id_of(debug.elf) : NULL;
    if (its_id && strcmp(its_id, build_id) == 0) {
        *found = debug;
        return true;
    }
    gm_elf_finish(debug);
    elf_end(debug.elf);
    return false;
}

struct gm_elf gm_elf_debug_file(Elf *elf, const char *path)
{
    struct gm_elf found = {NULL, -1};
    GM_AUTO(gm_free) char *id = build_id_of(elf);
    /* Without a build id, a debug file could be another build's. */
    if (!*id ||
        try_debug_file(gm_format(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2), id, &found))
        return found;
    GElf_Word checksum;
    const char *name = dwelf_elf_gnu_debuglink(elf, &checksum);
    int folder = (int)(gm_basename(path) - path);
    if (name && !try_debug_file(gm_format("%.*s%s", folder, path, name), id, &found) &&
        !try_debug_file(gm_format("%.*s.debug/%s", folder, path, name), id, &found))
        try_debug_file(gm_format(DEBUG_FOLDER "%.*s%s", folder, path, name), id, &found);
    return found;
}
