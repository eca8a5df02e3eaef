#include "recorder/gauges/gauges.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

int64_t gm_read_parent_pid(int64_t pid)
{
    char text[FILE_BYTES];
    read_status(pid, text);
    const char *found = strstr(text, "\nPPid:");
    return found ? strtoll(found + strlen("\nPPid:"), NULL, 10) : -1;
}
