#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gm_out_of_memory(void)
{
    fprintf(stderr, "%s: this machine has no memory left\n", program_invocation_short_name);
    exit(2);
}

static void *checked(void *memory)
{
    if (!memory)
        gm_out_of_memory();
    return memory;
}

void *gm_alloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *gm_realloc(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *gm_strdup(const char *text)
{
    return checked(strdup(text));
}

char *gm_strndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *gm_format(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return checked(length < 0 ? NULL : text);
}

void gm_free(void *pointer_to_pointer)
{
    void *memory;
    memcpy(&memory, pointer_to_pointer, sizeof(memory));
    free(memory);
}
