#include "formats/html/measured.h"

#include <string.h>

json_t *measured_begin(json_t *data, const char *kind, phrase sentence, phrase second)
{
    json_t *verdict = json_object_get(data, "verdict");
    json_put_text(verdict, "kind", kind);
    json_put_text(verdict, "sentence", sentence.text);
    json_put_text(verdict, "speed", second.text);
    json_t *measured =
        json_pack("{s[], s[], s[], sb}", "tables", "notes", "runs", "by_step", false);
    json_put(data, "measured", measured);
    return measured;
}

void measured_add_note(json_t *measured, const char *note)
{
    json_array_append_new(json_object_get(measured, "notes"), json_of_text(note));
}

json_t *measured_add_table(json_t *measured, const char *kind, const char *const *columns)
{
    json_t *table = json_object();
    json_array_append_new(json_object_get(measured, "tables"), table);
    json_put_text(table, "kind", kind);
    json_t *titles = json_put_array(table, "columns");
    for (; *columns; columns++)
        json_array_append_new(titles, json_of_text(*columns));
    return json_put_array(table, "rows");
}

json_t *measured_add_row(json_t *rows, const finding_result *f)
{
    json_t *row = json_object();
    json_array_append_new(rows, row);
    json_put_text(row, "finding", f ? f->id : NULL);
    return json_put_array(row, "cells");
}

static json_t *json_of_cell(const char *text, const char *style)
{
    return json_pack("[o, s]", json_of_text(text), style);
}

void measured_add_cell(json_t *cells, const char *text, const char *style)
{
    json_array_append_new(cells, json_of_cell(text, style));
}

json_t *measured_find_card(json_t *data, const finding_result *f)
{
    json_t *cards = json_object_get(data, "findings");
    for (size_t i = 0; f && i < json_array_size(cards); i++) {
        json_t *card = json_array_get(cards, i);
        if (!strcmp(json_string_value(json_object_get(card, "id")), f->id))
            return card;
    }
    return NULL;
}

void measured_put_on_card(json_t *card, const char *text, const char *style)
{
    if (card)
        json_put(card, "_measured", json_of_cell(text, style));
}
