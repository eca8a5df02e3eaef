#include "analyzer/prepare/redact.h"

#include "base/text.h"

/* What a string is used as. Of several uses, the last one here counts. */
enum use {
    USE_TEXT,
    USE_PUBLIC, /* It comes from gpumem or a published package, and analyses look for it. */
    USE_MODULE,
    USE_NAME,
    USE_PATH,
};

static void mark(uint8_t *uses, uint32_t string, enum use use)
{
    uses[string] = GM_MAX(uses[string], (uint8_t)use);
}

static uint8_t *find_uses(const struct gm_run *run)
{
    uint8_t *uses = gm_alloc(run->strings.items.count + 1, sizeof(*uses));
    gm_vec_each (frame, &run->frames) {
        mark(uses, frame->file, USE_PATH);
        mark(uses, frame->library, USE_PATH);
        bool public = frame->owner != GM_OWNER_USER && frame->kind != GM_FRAME_OPERATOR &&
                      !strpbrk(gm_run_text(run, frame->function), "/\\");
        mark(uses, frame->function, public ? USE_PUBLIC : USE_NAME);
    }
    gm_vec_each (fact, &run->facts)
        mark(uses, fact->name, USE_PUBLIC);
    gm_vec_each (device, &run->devices)
        mark(uses, device->name, USE_PUBLIC);
    gm_vec_each (holder, &run->holders)
        mark(uses, holder->label, holder->kind == GM_HOLDER_GLOBALS ? USE_MODULE : USE_NAME);
    return uses;
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

/* The text goes too, or it would be saved with the run's other strings. */
static void drop(struct gm_run *run, const uint8_t *uses, uint32_t *string)
{
    if (*string && uses[*string] == USE_TEXT)
        replace(&run->strings.items.at[*string], gm_strdup(""));
    *string = 0;
}

static void learn(struct gm_scrubber *scrubber, const struct gm_run *run, const uint8_t *uses)
{
    gm_vec_each (process, &run->processes)
        gm_scrubber_learn_host(scrubber, gm_run_text(run, process->host));
    for (uint32_t id = 1; id < run->strings.items.count; id++) {
        if (uses[id] == USE_PATH)
            gm_scrubber_learn_folder(scrubber, gm_run_text(run, id));
        else
            gm_scrubber_learn_homes(scrubber, gm_run_text(run, id));
    }
}

void gm_redact_run(struct gm_scrubber *scrubber, struct gm_run *run)
{
    GM_AUTO(gm_free) uint8_t *uses = find_uses(run);
    learn(scrubber, run, uses);
    drop(run, uses, &run->summary.command);
    gm_vec_each (process, &run->processes) {
        drop(run, uses, &process->host);
        drop(run, uses, &process->command);
    }
    for (uint32_t id = 1; id < run->strings.items.count; id++) {
        char **text = &run->strings.items.at[id];
        /* A module's packages are folders. */
        const char *dot = uses[id] == USE_MODULE ? strrchr(*text, '.') : NULL;
        if (uses[id] == USE_PATH)
            replace(text, gm_scrub_path(scrubber, *text));
        else if (uses[id] != USE_PUBLIC)
            replace(text, gm_scrub(scrubber, dot ? dot + 1 : *text));
    }
}

void gm_drop_run_sources(struct gm_run *run)
{
    GM_AUTO(gm_free) uint8_t *uses = find_uses(run);
    gm_vec_each (frame, &run->frames)
        drop(run, uses, &frame->source);
}

void gm_drop_result_sources(struct gm_results *results)
{
    gm_vec_each (place, &results->places)
        (*place)->source = NULL;
}

static void scrub_in_place(const struct gm_scrubber *scrubber, char **text)
{
    if (*text)
        replace(text, gm_scrub(scrubber, *text));
}

void gm_redact_log(struct gm_scrubber *scrubber, struct gm_log *log)
{
    gm_vec_each (finding, &log->findings) {
        gm_scrubber_learn_homes(scrubber, finding->text);
        if (finding->site.file)
            gm_scrubber_learn_folder(scrubber, finding->site.file);
    }
    gm_vec_each (finding, &log->findings) {
        struct gm_log_site *site = &finding->site;
        /* Anything may be printed beside an error, and its figures are all kept. */
        replace(&finding->text, gm_strdup("(left out by --redact)"));
        if (finding->command)
            replace(&finding->command, gm_strdup("gpumem-record COMMAND"));
        replace(&site->source, NULL);
        if (site->file)
            replace(&site->file, gm_scrub_path(scrubber, site->file));
        scrub_in_place(scrubber, &site->function);
        scrub_in_place(scrubber, &finding->summary);
        scrub_in_place(scrubber, &finding->explanation);
        scrub_in_place(scrubber, &finding->fix);
    }
}
