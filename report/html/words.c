#include "report/html/words.h"

#include <ctype.h>

#include "schemas/owner.h"

const char *gm_counted(struct gm_page *page, int64_t count, const char *noun)
{
    return gm_page_format(page, "%s %s%s", gm_thousands(count).text, noun, count == 1 ? "" : "s");
}

const char *gm_percent(struct gm_page *page, int64_t part, int64_t whole)
{
    if (part < 0 || whole <= 0)
        return "unknown";
    double percent = 100.0 * (double)part / (double)whole;
    if (part && percent < 0.1)
        return "<0.1%";
    if (part < whole && percent >= 99.5)
        return ">99%";
    return gm_page_format(page, "%.*f%%", part && percent < 9.95, percent);
}

const char *gm_activity(const struct gm_moment *moment)
{
    if (moment->phase)
        return moment->phase;
    return moment->stage == GM_STAGE_NONE ? NULL : gm_stage_name(moment->stage);
}

const char *gm_when(struct gm_page *page, const struct gm_device_results *device,
                    const struct gm_moment *moment)
{
    const char *activity = gm_activity(moment);
    activity = activity ? gm_page_fit(page, activity, 80) : "";
    if (moment->step == GM_UNKNOWN)
        return activity;
    /* Where a job died, it was in a step; else it may as well have been saving or cleaning up. */
    const char *step =
        moment->step < device->first_step + device->steps || device->ooms.count || !device->steps
            ? gm_page_format(page, "step %s", gm_thousands(moment->step).text)
            : "after the last step";
    return gm_page_format(page, "%s%s%s", step, *activity ? ", " : "", activity);
}

const char *gm_step_title(const struct gm_device_results *device)
{
    return device->inferred_from ? "Step, inferred from repeating stacks" : "Step";
}

const char *gm_growth_unit(const struct gm_growth *growth)
{
    return growth->loop ? "iteration" : "step";
}

static const char *with_line(struct gm_page *page, const char *file, const struct gm_place *place)
{
    file = gm_page_clip(page, file);
    return place->line ? gm_page_format(page, "%s:%u", file, place->line) : file;
}

const char *gm_place_name(struct gm_page *page, const struct gm_place *place)
{
    const char *file = with_line(page, gm_basename(place->file), place);
    if (!*place->function)
        return *file ? file : "(unknown frame)";
    const char *function = gm_page_clip(page, place->function);
    if (!gm_place_is_line(place))
        return function;
    return gm_page_format(page, "%s in %s", file, function);
}

const char *gm_without_function(struct gm_page *page, const char *name)
{
    const char *function = strstr(name, " in ");
    return function ? gm_page_format(page, "%.*s", (int)(function - name), name) : name;
}

const char *gm_place_path(struct gm_page *page, const struct gm_place *place)
{
    if (!*place->file)
        return "";
    bool own = place->owner == GM_OWNER_USER;
    return with_line(page, own ? place->file : gm_import_path(place->file), place);
}

const char *gm_category_title(struct gm_page *page, enum gm_category category)
{
    const char *label = gm_category_label(category);
    return gm_page_format(page, "%c%s", toupper((unsigned char)*label), label + 1);
}
