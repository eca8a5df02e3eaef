#include "report/html/charts/timeline.h"

#include "analyzer/oom.h"
#include "report/html/charts/plot.h"
#include "report/html/words.h"

enum {
    MAX_STEP_LINES = 50,
    MAX_SPANS = 160,
    /* Between different events. Fewer would show the card's use standing still as the job's moves.
     */
    MIN_SAMPLES = 16,
    /* With fewer points in a step, each is a local peak, and they all seem to be in backward. */
    POINTS_FOR_PHASES = 16,
    /* A page that must be thinned further has no room for the sites without a band. */
    MIN_POINTS_FOR_PARTS = 512,
};

enum axis_kind {
    BY_STEP,
    BY_TIME,
    BY_EVENT,
};

struct timeline {
    struct gm_page *page;
    const struct gm_device_results *device;
    GM_VEC(struct gm_point) points;
    bool whole_run, by_category;
    struct gm_plot plot;
    enum axis_kind axes[GM_MAX_AXES];
    int64_t origin_us;
    double unit_us;
};

static const struct gm_point *first_point(const struct timeline *line)
{
    return &line->points.at[0];
}

static const struct gm_point *last_point(const struct timeline *line)
{
    return gm_vec_last(&line->points);
}

static void take_points(struct timeline *line, const struct gm_point *points, size_t count)
{
    size_t limit = line->page->detail.points, group = (count + limit - 1) / limit;
    for (size_t i = 0; i < count; i++) {
        if (i % group)
            gm_point_merge(gm_vec_last(&line->points), &points[i]);
        else
            gm_vec_push(&line->points, points[i]);
    }
    if (line->whole_run)
        line->points.at->moment.position = 0;
}

static double between(double x, double x0, double x1, double y0, double y1)
{
    return x1 > x0 ? y0 + (y1 - y0) * (x - x0) / (x1 - x0) : y0;
}

static double events_per_step(const struct gm_device_results *device)
{
    const struct gm_step_point *first = device->step_points.at;
    const struct gm_step_point *last = gm_vec_last(&device->step_points);
    return (double)(last->position - first->position) / (double)GM_MAX(last->step - first->step, 1);
}

static double events_after_steps(const struct gm_device_results *device)
{
    return (double)(gm_vec_last(&device->timeline.points)->end_position -
                    gm_vec_last(&device->step_points)->position);
}

double gm_step_at(const struct gm_device_results *device, double position)
{
    const struct gm_step_point *first = device->step_points.at;
    double from = 0, step = (double)(first->step - (first[1].step - first->step) + 1);
    step = GM_MAX(step, 0);
    gm_vec_each (end, &device->step_points) {
        if (position < (double)end->position)
            return between(position, from, (double)end->position, step, (double)end->step + 1);
        from = (double)end->position;
        step = (double)end->step + 1;
    }
    return between(position, from, from + events_after_steps(device) + 1, step, step + 1);
}

/* Nothing happens between two events, so a sample belongs to the last moment before it. */
static int64_t position_at(const struct timeline *line, int64_t time_us)
{
    int64_t position = first_point(line)->moment.position;
    gm_vec_each (point, &line->points) {
        if (point->moment.time_us > time_us)
            break;
        position = point->end_time_us <= time_us ? point->end_position : point->moment.position;
    }
    return position;
}

static double locate_on(const struct timeline *line, enum axis_kind axis, int64_t position,
                        int64_t time_us)
{
    if (axis == BY_TIME)
        return (double)(time_us - line->origin_us) / line->unit_us;
    return axis == BY_STEP ? gm_step_at(line->device, (double)position) : (double)position;
}

static struct gm_x locate(const struct timeline *line, int64_t position, int64_t time_us)
{
    struct gm_x x = {0};
    for (size_t i = 0; i < line->plot.axis_count; i++)
        x.on[i] = locate_on(line, line->axes[i], position, time_us);
    return x;
}

static struct gm_x locate_moment(const struct timeline *line, const struct gm_moment *moment)
{
    return locate(line, moment->position, moment->time_us);
}

static int64_t duration_us(const struct timeline *line)
{
    if (line->device->flags & GM_DEVICE_NO_TIMES)
        return 0;
    return last_point(line)->end_time_us - first_point(line)->moment.time_us;
}

/* The last state lasts a little, or it could not be seen. */
static struct gm_x locate_end(const struct timeline *line)
{
    const struct gm_point *last = last_point(line);
    return locate(line, last->end_position + 1, last->end_time_us + duration_us(line) / 200);
}

/* The name of a unit that suits a duration, and its length. */
static const char *time_unit(int64_t duration, double *unit_us)
{
    static const struct {
        const char *name;
        double length_us, from_us;
    } units[] = {{"Hours", 3600e6, 3 * 3600e6}, {"Minutes", 60e6, 300e6}, {"Seconds", 1e6, 1e6}};
    for (size_t i = 0; i < GM_COUNT(units); i++) {
        *unit_us = units[i].length_us;
        if ((double)duration >= units[i].from_us)
            return units[i].name;
    }
    *unit_us = 1e3;
    return "Milliseconds";
}

static void add_axis(struct timeline *line, enum axis_kind kind)
{
    struct gm_axis axis = {.name = "Event", .title = "Allocator events, in order", .whole = true};
    if (kind == BY_STEP) {
        axis.name = "Step";
        axis.title = gm_step_title(line->device);
    } else if (kind == BY_TIME) {
        line->origin_us = first_point(line)->moment.time_us;
        axis = (struct gm_axis){
            .name = "Time",
            .title = gm_page_format(line->page, "%s since the %sfirst event",
                                    time_unit(duration_us(line), &line->unit_us),
                                    line->whole_run ? "" : "step's "),
        };
    }
    size_t index = line->plot.axis_count++;
    line->axes[index] = kind;
    axis.from = locate_moment(line, &first_point(line)->moment).on[index];
    axis.to = locate_end(line).on[index];
    line->plot.axes[index] = axis;
}

/* The length of a point's pause, if that is wide enough to see; else 0. */
static int64_t pause_of(const struct timeline *line, const struct gm_point *point)
{
    int64_t duration = duration_us(line);
    return duration > 0 && point->pause.length_us > duration / 50 ? point->pause.length_us : 0;
}

static bool are_close(int64_t a, int64_t b)
{
    return GM_MIN(a, b) >= GM_MAX(a, b) / 50 * 49 || a == b;
}

/*
 * A stretch is drawn at its fullest, but a pause is drawn as it was. This tells whether the point
 * has a pause, between two positions, that needs more than the totals drawn last.
 */
static bool needs_pause(const struct timeline *line, const struct gm_point *point, int64_t from,
                        int64_t to, struct gm_totals drawn)
{
    const struct gm_pause *pause = &point->pause;
    return pause_of(line, point) && pause->position >= from && pause->position < to &&
           !(are_close(pause->totals.allocated, drawn.allocated) &&
             are_close(pause->totals.reserved, drawn.reserved));
}

static struct gm_x locate_pause(const struct timeline *line, const struct gm_point *point)
{
    return locate(line, point->pause.position, point->pause.time_us);
}

/* All that follows the last step, such as an evaluation, is only one step wide. */
static bool steps_hide_trouble(const struct gm_device_results *device)
{
    return events_after_steps(device) > 2 * events_per_step(device) &&
           (device->ooms.count ||
            device->peak_allocated.moment.step >= device->first_step + device->steps);
}

/* The first axis is the one that squeezes no part of the run out of sight. */
static void choose_axes(struct timeline *line)
{
    const struct gm_device_results *device = line->device;
    int64_t paused = 0;
    gm_vec_each (point, &line->points)
        paused += pause_of(line, point);
    bool has_steps = line->whole_run && device->step_points.count >= 2;
    bool steps_first = has_steps && !steps_hide_trouble(device);
    bool has_time = duration_us(line) > 0, time_first = paused < duration_us(line) / 3;
    if (steps_first)
        add_axis(line, BY_STEP);
    if (has_time && time_first)
        add_axis(line, BY_TIME);
    add_axis(line, BY_EVENT);
    if (has_time && !time_first)
        add_axis(line, BY_TIME);
    if (has_steps && !steps_first)
        add_axis(line, BY_STEP);
}

struct stack {
    struct gm_track *track;
    struct gm_series *bands[GM_MAX_BANDS], *rest, *unsplit, *allocated, *reserved;
    size_t band_count;
};

/* `bands` is NULL where only the totals are known. */
static void add_state(struct stack *stack, struct gm_x x, const char *note,
                      const struct gm_totals *totals, const int64_t *bands)
{
    int64_t rest = totals->allocated;
    gm_vec_push(&stack->track->places, x);
    gm_vec_push(&stack->track->notes, note);
    for (size_t i = 0; i < stack->band_count; i++) {
        gm_vec_push(&stack->bands[i]->bytes, bands ? bands[i] : GM_UNKNOWN);
        rest -= bands ? bands[i] : 0;
    }
    gm_vec_push(&stack->rest->bytes, bands ? rest : GM_UNKNOWN);
    gm_vec_push(&stack->unsplit->bytes, bands ? 0 : rest);
    gm_vec_push(&stack->allocated->bytes, totals->allocated);
    gm_vec_push(&stack->reserved->bytes, totals->reserved);
}

/* There is a band for each category but the last, which is the rest. */
_Static_assert((int)GM_CATEGORY_OTHER <= (int)GM_MAX_BANDS, "too many categories");

static void add_bands(struct timeline *line, struct stack *stack)
{
    const struct gm_timeline *timeline = &line->device->timeline;
    bool by_site = !line->by_category;
    stack->band_count = by_site ? timeline->band_count : GM_CATEGORY_OTHER;
    for (size_t i = 0; i < stack->band_count; i++)
        stack->bands[i] =
            gm_plot_area(&line->plot, stack->track,
                         by_site ? timeline->bands[i]->label : gm_category_title(line->page, i),
                         by_site ? gm_colour(i) : gm_category_name(i));
    stack->rest =
        gm_plot_area(&line->plot, stack->track, by_site ? "Other sites" : "Other", "rest");
    stack->unsplit = gm_plot_area(&line->plot, stack->track,
                                  by_site ? "Not split by site" : "Not split", "unsplit");
}

static void add_unbanded(const struct timeline *line, struct gm_track *track,
                         const struct gm_point *point)
{
    if (line->by_category || line->page->detail.points < MIN_POINTS_FOR_PARTS)
        return;
    int64_t least = GM_MAX(point->most.allocated / 100, INT64_C(1) << 20);
    for (size_t i = 0; i < GM_MAX_UNBANDED && point->unbanded[i].bytes >= least; i++)
        gm_vec_push(&track->parts,
                    (struct gm_rest_part){track->places.count - 1, point->unbanded[i].site->label,
                                          point->unbanded[i].bytes});
}

static void add_stack(struct timeline *line)
{
    struct gm_plot *plot = &line->plot;
    struct stack stack = {.track = gm_plot_track(plot)};
    add_bands(line, &stack);
    stack.allocated = gm_plot_line(plot, stack.track, "Allocated", "allocated");
    stack.reserved = gm_plot_line(plot, stack.track, "Reserved", "reserved");

    struct gm_totals drawn = {0};
    gm_vec_each (point, &line->points) {
        const char *note = gm_when(line->page, line->device, &point->moment);
        const int64_t *bands = line->by_category ? point->categories.of : point->bands;
        if (needs_pause(line, point, 0, point->moment.position, drawn))
            add_state(&stack, locate_pause(line, point), "", &point->pause.totals, NULL);
        add_state(&stack, locate_moment(line, &point->moment), note, &point->most, bands);
        add_unbanded(line, stack.track, point);
        drawn = point->most;
        bool pauses = needs_pause(line, point, point->moment.position, INT64_MAX, drawn);
        if (pauses) {
            drawn = point->pause.totals;
            add_state(&stack, locate_pause(line, point), "", &drawn, NULL);
        }
        if (point == last_point(line))
            add_state(&stack, locate_end(line), note, &drawn, pauses ? NULL : bands);
    }
}

static void add_samples(struct timeline *line)
{
    const struct gm_device_results *device = line->device;
    if (device->index == GM_CPU || duration_us(line) <= 0 || !line->whole_run)
        return;
    struct gm_track *track = gm_plot_track(&line->plot);
    struct gm_series *used =
        gm_plot_line(&line->plot, track, "Sampled use of the card, at most", "card");
    used->optional = true;
    size_t count = device->timeline.samples.count, limit = line->page->detail.points, apart = 0;
    int64_t last_position = GM_UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        const struct gm_sample_point *sample = &device->timeline.samples.at[i];
        if (sample->time_us < line->origin_us || sample->time_us > last_point(line)->end_time_us)
            continue;
        if (used->bytes.count && i % ((count + limit - 1) / limit)) {
            int64_t *most = gm_vec_last(&used->bytes);
            *most = GM_MAX(*most, sample->used_bytes);
            continue;
        }
        int64_t position = position_at(line, sample->time_us);
        apart += position != last_position;
        last_position = position;
        gm_vec_push(&track->places, locate(line, position, sample->time_us));
        gm_vec_push(&used->bytes, sample->used_bytes);
    }
    if (apart < MIN_SAMPLES)
        used->bytes.count = 0;
}

static bool is_shown(const struct timeline *line, int64_t position)
{
    return line->whole_run || (position >= first_point(line)->moment.position &&
                               position <= last_point(line)->end_position);
}

static void add_oom_marks(struct timeline *line)
{
    const struct gm_device_results *device = line->device;
    struct gm_plot *plot = &line->plot;
    const char *label = "Out of memory";
    for (size_t i = device->ooms.count; i-- > 0;) {
        const struct gm_moment *moment = &device->ooms.at[i].moment;
        if (!is_shown(line, moment->position))
            continue;
        gm_vec_push(&plot->marks,
                    (struct gm_mark){"oom", label, locate_moment(line, moment), GM_UNKNOWN});
        label = NULL;
    }
}

static void add_marks(struct timeline *line)
{
    const struct gm_device_results *device = line->device;
    struct gm_plot *plot = &line->plot;
    if (line->whole_run && device->steps <= MAX_STEP_LINES)
        gm_vec_each (end, &device->step_points)
            if (end->position <= last_point(line)->end_position)
                gm_vec_push(&plot->marks,
                            (struct gm_mark){"step", NULL,
                                             locate(line, end->position, end->time_us),
                                             GM_UNKNOWN});
    add_oom_marks(line);
    const struct gm_peak *peak = &device->peak_allocated;
    if (peak->bytes <= 0)
        return;
    /* The first point as high as the peak is where the peak is drawn. */
    const struct gm_point *highest = first_point(line);
    while (highest < last_point(line) && highest->most.allocated < peak->bytes)
        highest++;
    const char *label = gm_page_format(line->page, "Peak %s", gm_bytes(peak->bytes).text);
    gm_vec_push(&plot->marks, (struct gm_mark){"peak", label, locate_moment(line, &highest->moment),
                                               peak->bytes});
}

static void add_phases(struct timeline *line)
{
    static const struct gm_key stage_keys[GM_STAGE_COUNT] = {
        [GM_STAGE_NONE] = {.label = "Strip: other phase", .style = "phase"},
        [GM_STAGE_FORWARD] = {.label = "Strip: forward", .style = "forward"},
        [GM_STAGE_BACKWARD] = {.label = "Strip: backward", .style = "backward"},
        [GM_STAGE_OPTIMIZER] = {.label = "Strip: optimizer", .style = "optimizer"},
    };
    struct gm_plot *plot = &line->plot;
    if (line->whole_run && line->device->steps > (int64_t)line->points.count / POINTS_FOR_PHASES)
        return;
    /* Events without a phase, such as a snapshot's frees, do not break one up. */
    const struct gm_moment *open = NULL;
    gm_vec_each (point, &line->points) {
        const struct gm_moment *moment = &point->moment;
        const char *name = gm_activity(moment);
        if (!name)
            continue;
        if (!open || open->step != moment->step || strcmp(name, gm_activity(open)) != 0)
            gm_vec_push(&plot->spans, (struct gm_span){.label = gm_page_fit(line->page, name, 60),
                                                       .key = stage_keys[moment->stage],
                                                       .from = locate_moment(line, moment)});
        gm_vec_last(&plot->spans)->to = locate(line, point->end_position + 1, point->end_time_us);
        open = moment;
    }
    if (plot->spans.count > MAX_SPANS)
        plot->spans.count = 0;
}

/* Without the second line, a job whose card others fill would seem to fail with room to spare. */
static void add_ceilings(struct timeline *line)
{
    const struct gm_device_results *device = line->device;
    if (device->index == GM_CPU)
        return;
    gm_plot_level(&line->plot, "Capacity", "capacity", device->capacity_bytes);
    const struct gm_failure *failure = device->ooms.count ? gm_vec_last(&device->ooms) : NULL;
    if (!failure || failure->free_bytes == GM_UNKNOWN)
        return;
    int64_t room = gm_suspects_of(device, failure).room;
    if (device->capacity_bytes == GM_UNKNOWN || room < device->capacity_bytes / 20 * 19)
        gm_plot_level(&line->plot, "Open to the allocator at the OOM", "projection", room);
}

static void draw(struct timeline *line, const struct gm_point *points, size_t count)
{
    take_points(line, points, count);
    choose_axes(line);
    add_stack(line);
    add_samples(line);
    add_ceilings(line);
    add_marks(line);
    add_phases(line);
    gm_plot_draw(line->page, &line->plot);
    gm_vec_deinit(&line->points);
}

bool gm_has_timeline(const struct gm_device_results *device)
{
    return device->timeline.points.count >= 2 && gm_has_history(device);
}

static void draw_whole_run(struct gm_page *page, const struct gm_device_results *device,
                           bool by_category)
{
    if (!gm_has_timeline(device))
        return;
    size_t count = device->timeline.points.count;
    struct timeline line = {
        .page = page, .device = device, .whole_run = true, .by_category = by_category};
    line.plot.chart = (struct gm_chart){
        .name = by_category ? "category-timeline" : "timeline",
        .title = gm_page_format(page, "Memory on %s, by %s", gm_page_clip(page, device->title),
                                by_category ? "category" : "site"),
    };
    if (device->events > (int64_t)GM_MIN(count, page->detail.points))
        line.plot.chart.caption = "Each stretch of events is drawn at its fullest.";
    draw(&line, device->timeline.points.at, count);
}

void gm_draw_timeline(struct gm_page *page, const struct gm_device_results *device)
{
    draw_whole_run(page, device, false);
}

void gm_draw_category_timeline(struct gm_page *page, const struct gm_device_results *device)
{
    draw_whole_run(page, device, true);
}

void gm_draw_peak_step(struct gm_page *page, const struct gm_device_results *device)
{
    int64_t step = device->peak_allocated.moment.step;
    const struct gm_point *first = NULL;
    size_t count = 0;
    gm_vec_each (point, &device->timeline.points)
        if (point->moment.step == step && !count++)
            first = point;
    if (device->peak_step.count) {
        first = device->peak_step.at;
        count = device->peak_step.count;
    }
    if (device->steps < 2 || step == GM_UNKNOWN || count < POINTS_FOR_PHASES)
        return;
    struct timeline line = {.page = page, .device = device};
    line.plot.chart = (struct gm_chart){
        .name = "peak-step",
        .title = gm_page_format(page, "Step %s, which holds the peak", gm_thousands(step).text),
    };
    draw(&line, first, count);
}

enum {
    SPACE_SERIES = 8
};

/* The bytes are in the order of the series that add_spaces() makes. */
static void add_space(struct gm_series **series, struct gm_x x, const char *note,
                      const int64_t *bytes)
{
    gm_vec_push(&series[0]->track->places, x);
    gm_vec_push(&series[0]->track->notes, note);
    for (size_t i = 0; i < SPACE_SERIES; i++)
        gm_vec_push(&series[i]->bytes, bytes[i]);
}

static void add_totals(struct gm_series **series, struct gm_x x, struct gm_totals totals)
{
    add_space(series, x, "",
              (int64_t[]){totals.allocated, 0, 0, 0, 0, totals.reserved - totals.allocated,
                          totals.reserved, GM_UNKNOWN});
}

/* Only the totals are known of a pause between two space points. Returns whether it added one. */
static bool add_pauses(const struct timeline *line, struct gm_series **series,
                       const struct gm_space_point *after, int64_t before)
{
    struct gm_totals drawn = {.allocated = after->space.allocated,
                              .reserved = after->space.reserved};
    bool added = false;
    gm_vec_each (point, &line->points) {
        if (needs_pause(line, point, after->moment.position, before, drawn)) {
            drawn = point->pause.totals;
            add_totals(series, locate_pause(line, point), drawn);
            added = true;
        }
    }
    return added;
}

static void add_spaces(struct timeline *line)
{
    struct gm_plot *plot = &line->plot;
    struct gm_track *track = gm_plot_track(plot);
    struct gm_series *series[SPACE_SERIES];
    series[0] = gm_plot_area(plot, track, gm_phrase(line->device->framework, GM_SAY_TENSORS_TITLE),
                             "tensors");
    series[1] = gm_plot_area(plot, track, "Rounding", "rounding");
    series[2] = gm_plot_area(plot, track, "Waiting for another stream", "pending");
    series[3] = gm_plot_area(plot, track, "Free, but stranded", "stranded");
    series[4] = gm_plot_area(plot, track, "Free, in empty segments", "idle");
    series[5] = gm_plot_area(plot, track, "Free, not split", "unsplit");
    series[6] = gm_plot_line(plot, track, "Reserved", "reserved");
    series[7] = gm_plot_line(plot, track, "Largest free block", "c1");
    const gm_space_points *points = &line->device->space_points;
    gm_vec_each (point, points) {
        const struct gm_space *space = &point->space;
        int64_t rounding = GM_MAX(space->rounding, 0);
        const int64_t bytes[] = {space->allocated - rounding,
                                 rounding,
                                 space->pending,
                                 space->stranded,
                                 space->idle,
                                 0,
                                 space->reserved,
                                 space->largest_free};
        const char *note = gm_when(line->page, line->device, &point->moment);
        add_space(series, locate_moment(line, &point->moment), note, bytes);
        if (point != gm_vec_last(points))
            add_pauses(line, series, point, point[1].moment.position);
        else if (add_pauses(line, series, point, INT64_MAX))
            add_totals(series, locate_end(line), last_point(line)->end);
        else
            add_space(series, locate_end(line), note, bytes);
    }
}

void gm_draw_space_history(struct gm_page *page, const struct gm_device_results *device)
{
    if (!gm_has_timeline(device) || device->space_points.count < 2)
        return;
    struct timeline line = {.page = page, .device = device, .whole_run = true};
    line.plot.chart =
        (struct gm_chart){.name = "reserved-history", .title = "Reserved memory over time"};
    take_points(&line, device->timeline.points.at, device->timeline.points.count);
    choose_axes(&line);
    add_spaces(&line);
    add_ceilings(&line);
    add_oom_marks(&line);
    gm_plot_draw(page, &line.plot);
    gm_vec_deinit(&line.points);
}

bool gm_has_host_memory(const struct gm_device_results *device)
{
    return device->index == GM_CPU && device->timeline.samples.count >= 2;
}

void gm_draw_host_memory(struct gm_page *page, const struct gm_device_results *device)
{
    if (!gm_has_host_memory(device))
        return;
    const struct gm_sample_point *first = device->timeline.samples.at;
    const struct gm_sample_point *last = gm_vec_last(&device->timeline.samples);
    double unit_us;
    const char *unit = time_unit(last->time_us - first->time_us, &unit_us);
    struct gm_plot plot = {
        .chart = {.name = "host-memory", .title = "The process's memory, as the kernel counts it"},
        .axes = {{.name = "Time",
                  .title = gm_page_format(page, "%s since the first sample", unit),
                  .to = (double)(last->time_us - first->time_us) / unit_us}},
        .axis_count = 1,
    };
    struct gm_track *track = gm_plot_track(&plot);
    track->sloped = true;
    struct gm_series *resident = gm_plot_line(&plot, track, "Resident", "c0");
    struct gm_series *used = gm_plot_line(&plot, track, "In use on the host, at most", "card");
    used->optional = true;
    gm_vec_each (sample, &device->timeline.samples) {
        gm_vec_push(&track->places,
                    (struct gm_x){{(double)(sample->time_us - first->time_us) / unit_us}});
        gm_vec_push(&resident->bytes, sample->process_bytes);
        gm_vec_push(&used->bytes, sample->used_bytes);
    }
    gm_plot_level(&plot, "The host's memory", "capacity", last->total_bytes);
    gm_plot_draw(page, &plot);
}
