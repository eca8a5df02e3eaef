/*
 * One file, built as a program and as libraries, for lookups that depend on who asks. Each library
 * defines chain(), which appends its NAME and passes on to the next.
 */
#include "driver.h"

#ifdef NAME
void chain(char *names)
{
    void (*next)(char *) = dlsym(RTLD_NEXT, "chain");
    CHECK(next != chain);
    sprintf(names + strlen(names), "%c", NAME);
    if (next)
        next(names);
}

bool finds_itself(void)
{
    static volatile int calls; /* Or the lookup could be a jump, with the program as its caller. */
    bool found = dlsym(RTLD_DEFAULT, "only_in_plugin");
    calls++;
    return found;
}

#if NAME == 'p'
int only_in_plugin;
#endif

#if NAME == 'w'
/* Another wrapper of the driver, as GPU sharing tools preload. */
int cuMemAlloc_v2(uint64_t *address, size_t size)
{
    int (*real)(uint64_t *, size_t) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAlloc_v2");
    fputs("wrapped\n", stderr);
    return real(address, size);
}
#endif
#else
static void show_missing(void *handle, const char *name)
{
    void *found = dlsym(handle, name);
    const char *error = dlerror();
    printf("%s %d %d\n", name, found != NULL, error && strstr(error, name));
}

int main(int argc, char **argv)
{
    char names[16] = "";
    void (*first)(char *) = dlsym(RTLD_NEXT, "chain");
    CHECK(first && argc == 2 && !dlerror());
    first(names);
    bool (*finds_itself)(void) = dlsym(dlopen(argv[1], RTLD_NOW | RTLD_LOCAL), "finds_itself");
    printf("%s %d\n", names, finds_itself());
    show_missing(RTLD_DEFAULT, "only_in_plugin");
    show_missing(RTLD_DEFAULT, "cuMemAlloc_v2");
    show_missing(RTLD_NEXT, "cuGetProcAddress");
    show_missing(dlopen(NULL, RTLD_NOW), "cuMemCreate");
    show_missing(dlopen("libc.so.6", RTLD_NOW), "cuMemMap");
    show_missing(RTLD_DEFAULT, "cuserid");
    return 0;
}
#endif
