#include "recorder/collector/sources.h"

#include "base/secrets.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_FILE_BYTES = 8 << 20,
    MAX_LINE_BYTES = 400
};

void gm_sources_deinit(struct gm_sources *sources)
{
    gm_map_each (file, &sources->files)
        gm_text_deinit(&file->text);
    gm_map_deinit(&sources->files);
    free(sources->folder);
}

void gm_sources_set_folder(struct gm_sources *sources, const char *folder)
{
    free(sources->folder);
    sources->folder = gm_strdup(folder);
}

/* Anything but a plain file, such as /dev/stdin, could block or take the job's input. */
int gm_open_plain_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool read_file(const char *path, struct gm_text *text)
{
    int file = gm_open_plain_file(path);
    if (file < 0)
        return false;
    char buffer[1 << 16];
    for (ssize_t size;
         text->count < MAX_FILE_BYTES && (size = read(file, buffer, sizeof(buffer))) > 0;)
        gm_text_append(text, buffer, (size_t)size);
    close(file);
    return true;
}

void gm_sources_load(struct gm_sources *sources, uint32_t key, const char *path)
{
    if (gm_map_find(&sources->files, key))
        return;
    GM_AUTO(gm_free)
    char *whole = *path == '/' || !sources->folder ? gm_strdup(path)
                                                   : gm_format("%s/%s", sources->folder, path);
    struct gm_source_file *file = gm_map_put(&sources->files, key);
    file->on_disk = read_file(whole, &file->text);
}

void gm_sources_append(struct gm_sources *sources, uint32_t key, const char *text)
{
    struct gm_source_file *file = gm_map_find(&sources->files, key);
    if (file && !file->on_disk && file->text.count < MAX_FILE_BYTES) {
        gm_text_puts(&file->text, text);
        sources->any_appended = true;
    }
}

/* Python ends a line at LF, CR or CRLF. */
static const char *find_line(const char *text, uint32_t line)
{
    if (gm_starts_with(text, "\xef\xbb\xbf"))
        text += 3;
    while (*text && --line) {
        text += strcspn(text, "\r\n");
        text += *text == '\r';
        text += *text == '\n';
    }
    return text;
}

/* Masked before it is cut, since half a secret would not be recognised. */
char *gm_sources_line(struct gm_sources *sources, uint32_t key, uint32_t line)
{
    const struct gm_source_file *file = gm_map_find(&sources->files, key);
    if (!file || !file->text.count || !line)
        return NULL;
    const char *start = find_line(file->text.at, line);
    start += strspn(start, " \t\f");
    size_t length = strcspn(start, "\r\n");
    while (length && strchr(" \t\f", start[length - 1]))
        length--;
    GM_AUTO(gm_free) char *text = gm_strndup(start, length);
    GM_AUTO(gm_free) char *masked = gm_mask_secrets(text);
    if (strlen(masked) <= MAX_LINE_BYTES)
        return gm_strdup(masked);
    int kept = MAX_LINE_BYTES;
    while (kept && (masked[kept] & 0xc0) == 0x80)
        kept--;
    return gm_format("%.*s...", kept, masked);
}
