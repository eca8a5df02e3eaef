#include "recorder/gauges/gauges.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    FILE_BYTES = 4096
};

static void read_start(const char *path, char *text)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, FILE_BYTES - 1);
    text[length < 0 ? 0 : length] = '\0';
    if (file >= 0)
        close(file);
}

/* Reads a line such as "MemTotal:  16384 kB". */
static int64_t field_bytes(const char *text, const char *name)
{
    const char *found = strstr(text, name);
    return found ? strtoll(found + strlen(name), NULL, 10) * 1024 : -1;
}

struct gm_host_memory gm_read_host(void)
{
    char text[FILE_BYTES];
    read_start("/proc/meminfo", text);
    return (struct gm_host_memory){field_bytes(text, "MemTotal:"),
                                   field_bytes(text, "MemAvailable:")};
}

static void read_status(int64_t pid, char *text)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%lld/status", (long long)pid);
    read_start(path, text);
}

int64_t gm_read_resident_bytes(int64_t pid)
{
    char text[FILE_BYTES];
    read_status(pid, text);
    return field_bytes(text, "\nVmRSS:");
}

bool gm_read_host_limit(int64_t pid, struct gm_host_limit *tightest)
{
    static const struct {
        int resource;
        const char *option, *field;
    } kinds[] = {{RLIMIT_AS, "-v", "\nVmSize:"}, {RLIMIT_DATA, "-d", "\nVmData:"}};
    *tightest = (struct gm_host_limit){NULL, -1, -1};
    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
        struct rlimit limit;
        if (prlimit((pid_t)pid, kinds[i].resource, NULL, &limit) != 0)
            return false;
        if (limit.rlim_cur > INT64_MAX / 2)
            continue;
        char text[FILE_BYTES];
        read_status(pid, text);
        int64_t bytes = (int64_t)limit.rlim_cur, used = field_bytes(text, kinds[i].field);
        if (used <= 0)
            return false;
        int64_t left = bytes > used ? bytes - used : 0;
        if (!tightest->option || left < tightest->left_bytes)
            *tightest = (struct gm_host_limit){kinds[i].option, bytes, left};
    }
    return true;
}

int64_t gm_read_parent_pid(int64_t pid)
{
    char text[FILE_BYTES];
    read_status(pid, text);
    const char *found = strstr(text, "\nPPid:");
    return found ? strtoll(found + strlen("\nPPid:"), NULL, 10) : -1;
}
