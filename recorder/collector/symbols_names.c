#include "base/text.h"
#include "recorder/collector/symbols.h"

#include <ctype.h>

#define ANONYMOUS "(anonymous namespace)"

enum {
    MAX_GROUP = 32,
    MAX_NAME = 300,
};

char *demangle(const char *symbol, char *buffer, size_t *size,
               int *status) __asm__("__cxa_demangle");

/* The length of "operator<<" or the like at `at`; 0 if there is none. */
static size_t operator_length(const char *start, const char *at)
{
    if (!gm_starts_with(at, "operator") ||
        (at > start && (isalnum((unsigned char)at[-1]) || at[-1] == '_')))
        return 0;
    const char *sign = at + strlen("operator");
    size_t length = strspn(sign, "<>=!+-*/%&|^~,");
    if (gm_starts_with(sign, "()") || gm_starts_with(sign, "[]"))
        length = 2;
    else if (*sign == ' ') /* new, delete, or a conversion. */
        length = strcspn(sign, "(<");
    return length ? (size_t)(sign - at) + length : 0;
}

/* The length of the bracket at `start`, with all that it holds. */
static size_t group_length(const char *start)
{
    const char *at = start;
    for (int depth = 0; *at;) {
        size_t sign = operator_length(start, at);
        if (!sign && !gm_starts_with(at, "->"))
            depth += (strchr("<({[", *at) != NULL) - (strchr(">)}]", *at) != NULL);
        at += sign ? sign : gm_starts_with(at, "->") ? 2 : 1;
        if (!depth)
            break;
    }
    return (size_t)(at - start);
}

static size_t qualifiers_length(const char *start)
{
    static const char *const words[] = {" const", " volatile", " &&", " &"};
    const char *at = start;
    for (size_t i = 0; i < GM_COUNT(words); i++)
        at += gm_starts_with(at, words[i]) ? strlen(words[i]) : 0;
    return (size_t)(at - start);
}

/* Copies or drops the bracket at `at`, and returns how much that used. */
static size_t shorten_group(struct gm_text *name, const char *at)
{
    size_t length = group_length(at);
    if (*at == '[' || (*at == '(' && !gm_starts_with(at, ANONYMOUS)))
        return length + qualifiers_length(at + length);
    if (length <= MAX_GROUP)
        gm_text_append(name, at, length);
    else
        gm_text_puts(name, *at == '<' ? "<...>" : "{lambda}");
    return length;
}

static char *shorten(const char *full)
{
    struct gm_text name = {0};
    for (const char *at = full; *at;) {
        size_t sign = operator_length(full, at);
        if (!sign && strchr("<({[", *at)) {
            at += shorten_group(&name, at);
            continue;
        }
        if (*at != ' ')
            gm_text_append(&name, at, sign ? sign : 1);
        else if (at[1] != '<') /* What came before was the result's type. */
            gm_text_deinit(&name);
        at += sign ? sign : 1;
    }
    if (name.count > MAX_NAME)
        memcpy(name.at + MAX_NAME - 3, "...", 4);
    return gm_text_take(&name);
}

char *gm_symbol_name(const char *symbol)
{
    /* Compilers add ".cold" or ".isra.0" to parts and copies of a function, and linkers "@VERSION".
     */
    GM_AUTO(gm_free) char *bare = gm_strndup(symbol, strcspn(symbol, ".@"));
    int status;
    GM_AUTO(gm_free)
    char *full = gm_starts_with(bare, "_Z") ? demangle(bare, NULL, NULL, &status) : NULL;
    return shorten(full ? full : bare);
}
