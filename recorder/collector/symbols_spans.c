#include "recorder/collector/symbols_parts.h"

static int compare_spans(const void *left, const void *right)
{
    const struct gm_span *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

void gm_spans_sort(gm_spans *spans)
{
    gm_vec_sort(spans, compare_spans);
}

const struct gm_span *gm_spans_find(const gm_spans *spans, uint64_t address)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (spans->at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && address < spans->at[low - 1].end ? &spans->at[low - 1] : NULL;
}
