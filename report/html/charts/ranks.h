/* Charts of all ranks. */
#ifndef GM_REPORT_HTML_CHARTS_RANKS_H
#define GM_REPORT_HTML_CHARTS_RANKS_H

#include "report/html/page.h"

/** A column for each rank's peak. */
void gm_draw_rank_peaks(struct gm_page *page);
/** Each step's peak on the rank in focus, and on the others; nothing without steps. */
void gm_draw_rank_steps(struct gm_page *page);

#endif
