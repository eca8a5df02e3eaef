#include "base/replace.h"

#include "base/text.h"

#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char *_Atomic unfinished;

char *gm_resolve_path(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved || errno != ENOENT)
        return resolved;
    GM_AUTO(gm_free) char *for_folder = gm_strdup(path), *for_name = gm_strdup(path);
    GM_AUTO(gm_free) char *folder = realpath(dirname(for_folder), NULL);
    if (folder && gm_ends_with(path, "/")) {
        errno = EISDIR;
        return NULL;
    }
    return folder ? gm_format("%s/%s", folder, basename(for_name)) : NULL;
}

static void remove_unfinished(void)
{
    const char *path = unfinished;
    if (path)
        unlink(path);
}

static void end_by(int number)
{
    remove_unfinished();
    raise(number);
}

static void watch_for_the_end(void)
{
    static const int signals[] = {SIGHUP, SIGINT, SIGTERM};
    static bool watching;
    if (watching)
        return;
    watching = true;
    atexit(remove_unfinished);
    for (size_t i = 0; i < GM_COUNT(signals); i++) {
        struct sigaction before, action = {.sa_handler = end_by, .sa_flags = SA_RESETHAND};
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(signals[i], &action, NULL);
    }
}

struct gm_error *gm_replace_file(const char *target, gm_file_maker *make, const void *context)
{
    GM_AUTO(gm_free) char *folder = gm_strdup(target);
    GM_AUTO(gm_free) char *partial = gm_format("%s/.gpumem-%d.partial", dirname(folder), getpid());
    watch_for_the_end();
    unlink(partial);
    unfinished = partial;
    struct gm_error *error = make(partial, context);
    struct stat replaced;
    if (!error && lstat(target, &replaced) == 0 && S_ISREG(replaced.st_mode))
        chmod(partial, replaced.st_mode & 0777);
    if (!error && rename(partial, target) != 0)
        error = gm_error_new("%s", strerror(errno));
    if (error)
        unlink(partial);
    unfinished = NULL;
    return error;
}
