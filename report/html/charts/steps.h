/* Memory from one step to the next. The device must have at least two step points. */
#ifndef GM_REPORT_HTML_CHARTS_STEPS_H
#define GM_REPORT_HTML_CHARTS_STEPS_H

#include "report/html/page.h"

/** The device's totals, and where its leaks lead. */
void gm_draw_step_totals(struct gm_page *page, const struct gm_device_results *device);
/** What the sites of `growths` hold, stacked; nothing if there are none. */
void gm_draw_growing_sites(struct gm_page *page, const struct gm_device_results *device,
                           const gm_growths *growths, const char *name, const char *title);

struct gm_plot;
/** Starts a plot whose first track has the device's steps. */
struct gm_track *gm_begin_step_plot(struct gm_plot *plot, const struct gm_device_results *device);

#endif
