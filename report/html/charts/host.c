/* The process's resident memory, from the samples. */
#include "report/html/charts/course.h"
#include "report/html/charts/timeline.h"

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
    const char *unit = gm_time_unit(last->time_us - first->time_us, &unit_us);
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
