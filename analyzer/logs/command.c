#include "analyzer/logs/command.h"

enum {
    LONGEST_COMMAND = 2000
};

/* Readers paste the result into a shell, so a command is taken only if it has no shell syntax. */
#define WORD "[\\w./=:,+@-]++"

void gm_note_command(char **typed, const char *line)
{
    static struct gm_pattern prompt = {
        .source = "(^[+!]|[$#%]) ?(?<settings>([A-Z_]++=" WORD " )*+)"
                  "(?<command>(python[\\d.]*+|torchrun|accelerate launch|deepspeed)"
                  "( ++" WORD "){1,100}+) *+$"};
    if (!strpbrk(line, "+!$#%") || !gm_search(&prompt, gm_span_of(line), 0))
        return;
    struct gm_span settings = gm_group(&prompt, "settings"), command = gm_group(&prompt, "command");
    /* Quoted, so that the values of settings are masked as they are inside a string. */
    GM_AUTO(gm_free)
    char *whole = gm_format("#%.*sgpumem-record %.*s", (int)settings.length, settings.at,
                            (int)command.length, command.at);
    GM_AUTO(gm_free) char *masked = gm_log_quote(gm_span_of(whole), LONGEST_COMMAND);
    free(*typed);
    *typed = gm_strdup(masked + 1);
}

static bool can_be_recorded(const struct gm_sighting *sighting)
{
    const char *framework = sighting->message.framework;
    enum gm_log_reporter reporter = sighting->wording->reporter;
    if (reporter == GM_BY_PADDLE) /* The other wordings of Paddle are those of version 1. */
        return true;
    return sighting->wording->kind <= GM_LOG_OOM_WARNING && framework &&
           strcmp(framework, "pytorch") == 0 && !sighting->other_backend && reporter != GM_BY_MPS &&
           reporter != GM_BY_XLA;
}

char *gm_recording_command(const struct gm_sighting *sighting, const char *typed)
{
    const char *script = sighting->traceback.script;
    if (!can_be_recorded(sighting))
        return NULL;
    if (sighting->traceback.notebook)
        return gm_strdup("with gpumem.record(\"run.db\"): ...");
    if (typed && (!script || strstr(typed, gm_basename(script))))
        return gm_strdup(typed);
    if (sighting->message.rank != GM_UNKNOWN)
        return gm_strdup("gpumem-record YOUR_LAUNCH_COMMAND");
    struct gm_text command = {0};
    gm_text_puts(&command, "gpumem-record python ");
    if (script && strchr(script, '\\')) /* On Windows, the recorder runs under WSL. */
        script = gm_basename(script);
    gm_text_shell_word(&command, script ? script : "YOUR_SCRIPT.py");
    return gm_text_take(&command);
}
