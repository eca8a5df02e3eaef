#include "recorder/collector/output.h"

#include "base/text.h"
#include "recorder/collector/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char *gm_host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    if (!*name && gethostname(name, sizeof(name) - 1) != 0)
        *name = '\0';
    return name;
}

static void append_time(struct gm_text *name)
{
    char text[32];
    time_t now = time(NULL);
    struct tm local;
    gm_text_append(name, text,
                   strftime(text, sizeof(text), "%Y%m%d-%H%M%S", localtime_r(&now, &local)));
}

/* NULL if a % is followed by anything else. */
static char *expand(const char *pattern)
{
    GM_AUTO(gm_text_deinit) struct gm_text name = {0};
    for (const char *at = pattern; *at; at++) {
        if (*at != '%' || *++at == '%')
            gm_text_append(&name, at, 1);
        else if (*at == 'h')
            gm_text_puts(&name, gm_host_name());
        else if (*at == 'r')
            gm_text_printf(&name, "%lld", (long long)GM_MAX(gm_own_rank(), 0));
        else if (*at == 'p')
            gm_text_printf(&name, "%d", (int)getpid());
        else if (*at == 't')
            append_time(&name);
        else
            return NULL;
    }
    return gm_text_take(&name);
}

/* "run.db" becomes "run.1.db". */
static char *numbered(const char *name, unsigned number)
{
    const char *slash = strrchr(name, '/'), *base = slash ? slash + 1 : name;
    const char *dot = strrchr(base, '.');
    if (!dot || dot == base)
        dot = name + strlen(name);
    return gm_format("%.*s.%u%s", (int)(dot - name), name, number, dot);
}

static bool create(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0)
        return false;
    close(file);
    /* A journal left by an earlier file of this name would be rolled back into this one. */
    GM_AUTO(gm_free) char *journal = gm_format("%s-journal", path);
    unlink(journal);
    return true;
}

static struct gm_error *refusal(const char *verb, const char *name, bool *disk_refuses)
{
    *disk_refuses =
        errno == EROFS || errno == EACCES || errno == EPERM || errno == ENOSPC || errno == EDQUOT;
    return gm_error_errno("cannot %s %s", verb, name);
}

struct gm_error *gm_output_claim(const char *pattern, bool overwrite, char **path,
                                 bool *disk_refuses)
{
    GM_AUTO(gm_free) char *name = expand(pattern);
    if (!name)
        return gm_error_new("in -o %s, a %% must be followed by h, r, p, t or %%", pattern);
    if (!*name)
        return gm_error_new("-o needs a file name");
    struct stat status;
    if (strcmp(pattern, "-") == 0 || (stat(name, &status) == 0 && !S_ISREG(status.st_mode)))
        return gm_error_new("cannot record into %s: it is not a plain file", name);
    if (overwrite && unlink(name) != 0 && errno != ENOENT)
        return refusal("overwrite", name, disk_refuses);
    for (unsigned number = 0;; number++) {
        GM_AUTO(gm_free) char *candidate = number ? numbered(name, number) : gm_strdup(name);
        if (create(candidate)) {
            if (number)
                gm_say("%s exists, so this run goes into %s", name, candidate);
            *path = gm_strdup(candidate);
            return NULL;
        }
        if (errno != EEXIST)
            return refusal("create", candidate, disk_refuses);
    }
}
