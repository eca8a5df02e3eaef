#include "report/html/page.h"

void gm_page_deinit(struct gm_page *page)
{
    gm_vec_each (text, &page->scratch)
        free(*text);
    gm_vec_deinit(&page->scratch);
    gm_vec_deinit(&page->detailed);
}

void gm_page_fail(struct gm_page *page, struct gm_error *error)
{
    if (page->error)
        gm_error_destroy(error);
    else
        page->error = error;
}

const char *gm_page_format(struct gm_page *page, const char *format, ...)
{
    struct gm_text text = {0};
    va_list args;
    va_start(args, format);
    gm_text_vprintf(&text, format, args);
    va_end(args);
    gm_vec_push(&page->scratch, gm_text_take(&text));
    return *gm_vec_last(&page->scratch);
}

/* Overestimates outside the alphabets, which errs on the side of labels that fit. */
static size_t next_columns(const char **text)
{
    return gm_utf8_next(text) >= 0x1100 ? 2 : 1;
}

size_t gm_columns(const char *text)
{
    size_t columns = 0;
    while (*text)
        columns += next_columns(&text);
    return columns;
}

const char *gm_page_fit(struct gm_page *page, const char *text, size_t columns)
{
    size_t left = gm_columns(text);
    if (left <= columns)
        return text;
    size_t kept = 0;
    const char *head_end = text;
    for (const char *next = text; kept + 2 <= columns / 2; head_end = next)
        kept += next_columns(&next);
    const char *tail = head_end;
    for (left -= kept; *tail && kept + 1 + left > columns;)
        left -= next_columns(&tail);
    return gm_page_format(page, "%.*s…%s", (int)(head_end - text), text, tail);
}

const char *gm_page_clip(struct gm_page *page, const char *text)
{
    return text ? gm_page_fit(page, text, page->detail.characters) : "unknown";
}
