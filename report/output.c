#include "report/output.h"

#include "base/replace.h"
#include "base/text.h"
#include "schemas/reader.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

static void cut_extension(char *name)
{
    char *dot = strrchr(name, '.');
    if (dot && dot != name)
        *dot = '\0';
}

char *gm_output_default_name(const char *input)
{
    bool nameless = gm_is_standard_stream(input) || gm_starts_with(input, "/dev/");
    GM_AUTO(gm_free) char *name = gm_strdup(nameless ? "stdin" : gm_basename(input));
    if (gm_ends_with(name, ".gz") || gm_ends_with(name, ".zst"))
        cut_extension(name);
    /* A log may have been saved as a web page. */
    bool is_page = gm_ends_with(name, ".html");
    cut_extension(name);
    return gm_format("%s%s.html", name, is_page ? ".report" : "");
}

/* Devices and pipes are written to where they are. */
static bool is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static bool is_same_file(const char *output, const char *other)
{
    if (gm_is_standard_stream(output) || is_special(output))
        return false;
    struct stat a, b;
    bool standard = gm_is_standard_stream(other);
    if (stat(output, &a) == 0 && (standard ? fstat(STDIN_FILENO, &b) : stat(other, &b)) == 0)
        return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    GM_AUTO(gm_free)
    char *first = gm_resolve_path(output), *second = standard ? NULL : gm_resolve_path(other);
    return first && second && strcmp(first, second) == 0;
}

/* A database is not whole without the journal that may lie beside it. */
static bool is_journal_of(const char *path, const char *database)
{
    GM_AUTO(gm_free)
    char *target = gm_is_standard_stream(database) ? NULL : gm_resolve_path(database);
    GM_AUTO(gm_free) char *journal = target ? gm_format("%s-journal", target) : NULL;
    return journal && is_same_file(journal, path);
}

bool gm_output_replaces(const char *output, const char *other)
{
    return is_same_file(output, other) || is_journal_of(output, other) ||
           is_journal_of(other, output);
}

bool gm_charts_may_replace(const char *folder, const char *other)
{
    GM_AUTO(gm_free)
    char *file = gm_resolve_path(gm_is_standard_stream(other) ? "/dev/stdin" : other);
    return file && gm_ends_with(file, ".svg") && is_same_file(folder, dirname(file));
}

static bool holds_database(const char *path)
{
    char head[16];
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    size_t size = fread(head, 1, sizeof(head), file);
    fclose(file);
    return size == sizeof(head) && gm_looks_like_sqlite(head, size);
}

struct gm_error *gm_output_check(const char *path, bool is_report)
{
    if (gm_is_standard_stream(path) || is_special(path))
        return NULL;
    GM_AUTO(gm_free) char *target = gm_resolve_path(path);
    if (!target)
        return gm_error_errno("cannot write %s", path);
    struct stat status;
    if (stat(target, &status) == 0 && S_ISDIR(status.st_mode))
        return gm_error_new("cannot write %s: it is a folder", path);
    /* As happens when the file's name is forgotten before run-*.db. */
    if (is_report && holds_database(target))
        return gm_error_new("%s is a database, and a report will not replace it", path);
    if ((access(target, W_OK) != 0 && errno != ENOENT) || access(dirname(target), W_OK) != 0)
        return gm_error_errno("cannot write %s", path);
    return NULL;
}

static struct gm_error *write_and_flush(FILE *stream, gm_report_writer *write,
                                        const struct gm_results *results)
{
    GM_TRY(write(results, stream));
    return fflush(stream) != 0 || ferror(stream) ? gm_error_new("%s", strerror(errno)) : NULL;
}

static struct gm_error *write_file(const char *path, const char *mode, gm_report_writer *write,
                                   const struct gm_results *results)
{
    FILE *stream = fopen(path, mode);
    if (!stream)
        return gm_error_new("%s", strerror(errno));
    struct gm_error *error = write_and_flush(stream, write, results);
    if (fclose(stream) != 0 && !error)
        error = gm_error_new("%s", strerror(errno));
    return error;
}

struct report {
    gm_report_writer *write;
    const struct gm_results *results;
};

static struct gm_error *make_report(const char *path, const void *context)
{
    const struct report *report = context;
    return write_file(path, "wxe", report->write, report->results);
}

static struct gm_error *replace_file(const char *path, gm_report_writer *write,
                                     const struct gm_results *results)
{
    GM_AUTO(gm_free) char *target = gm_resolve_path(path);
    if (!target)
        return gm_error_new("%s", strerror(errno));
    return gm_replace_file(target, make_report, &(struct report){write, results});
}

struct gm_error *gm_output_write(const char *path, gm_report_writer *write,
                                 const struct gm_results *results)
{
    bool standard = gm_is_standard_stream(path);
    struct gm_error *error = standard           ? write_and_flush(stdout, write, results)
                             : is_special(path) ? write_file(path, "we", write, results)
                                                : replace_file(path, write, results);
    return error ? gm_error_wrap(error, "cannot write %s", standard ? "standard output" : path)
                 : NULL;
}
