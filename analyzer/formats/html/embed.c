#include "formats/html/embed.h"

#include "common/memory.h"

#include <string.h>

/* The first cut spares every sentence of a report, and the last every id. */
enum { LONGEST_CUT = 2048, SHORTEST_CUT = 64 };

char *embeddable_json(const json_t *value)
{
    char *plain = checked(json_dumps(value, JSON_COMPACT));
    size_t length = 0;
    for (const char *at = plain; *at; at++)
        length += *at == '<' ? strlen("\\u003c") : 1;
    char *safe = NEW_ARRAY(char, length + 1);
    char *end = safe;
    for (const char *at = plain; *at; at++) {
        if (*at == '<')
            end = stpcpy(end, "\\u003c");
        else
            *end++ = *at;
    }
    free(plain);
    return safe;
}

size_t embedded_bytes(const json_t *value)
{
    char *text = embeddable_json(value);
    size_t bytes = strlen(text);
    free(text);
    return bytes;
}

static void cut_text(json_t *string, size_t longest)
{
    const char *text = json_string_value(string);
    if (json_string_length(string) <= longest)
        return;
    while ((text[longest] & 0xc0) == 0x80) /* inside a character */
        longest--;
    char *cut = format_string("%.*s…", (int)longest, text);
    json_string_set(string, cut);
    free(cut);
}

static void cut_texts(json_t *value, size_t longest)
{
    VECTOR(json_t *) pending = {0};
    PUSH(pending, value);
    while (pending.count) {
        json_t *each = pending.items[--pending.count];
        if (json_is_string(each))
            cut_text(each, longest);
        for (size_t i = 0; i < json_array_size(each); i++)
            PUSH(pending, json_array_get(each, i));
        for (void *at = json_object_iter(each); at; at = json_object_iter_next(each, at))
            PUSH(pending, json_object_iter_value(at));
    }
    free(pending.items);
}

size_t shorten_to_fit(json_t *value, size_t bytes)
{
    size_t taken = embedded_bytes(value);
    for (size_t longest = LONGEST_CUT; taken > bytes && longest >= SHORTEST_CUT; longest /= 2) {
        cut_texts(value, longest);
        taken = embedded_bytes(value);
    }
    return taken;
}
