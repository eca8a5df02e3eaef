/* The command line of gpumem-record. */
#ifndef GM_COLLECTOR_OPTIONS_H
#define GM_COLLECTOR_OPTIONS_H

#include "recorder/collector/store.h"

#include <stdbool.h>
#include <stdio.h>

enum gm_record_action {
    GM_RECORD_COMMAND,
    GM_RECORD_PARENT, /* For gpumem.start(): the process that started us connects by itself. */
    GM_RECORD_STATUS,
    GM_RECORD_HELP,
    GM_RECORD_VERSION,
};

/** Strings point into argv. */
struct gm_record_options {
    enum gm_record_action action;
    const char *output;
    bool overwrite, driver, gpu_only, native;
    struct gm_store_options store;
    char **command;
};

struct gm_error *gm_record_options_parse(int argc, char **argv, struct gm_record_options *options);
void gm_record_print_help(FILE *out);

#endif
