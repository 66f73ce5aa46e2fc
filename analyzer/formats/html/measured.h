/* The pages of `cuwhy try` and `cuwhy diff`: a report's page, with what was measured on top and on
 * each finding's card. sections.js describes the format. */
#ifndef CUWHY_FORMATS_HTML_MEASURED_H
#define CUWHY_FORMATS_HTML_MEASURED_H

#include "formats/html/page.h"
#include "formats/json_values.h"
#include "result/comparison.h"
#include "result/trials.h"

void html_write_trials(FILE *out, const html_page *page, const trials_result *tried);
void html_write_comparison(FILE *out, const html_page *before, const html_page *after,
                           const comparison *c, bool all);

/* The rest is for those two. */

/* Adds the member to a page's data and returns it, with no tables, notes or runs yet. The sentences
 * replace the report's verdict. `kind` is one of a verdict, and gives the first its colour. */
json_t *measured_begin(json_t *data, const char *kind, phrase sentence, phrase second);
void measured_add_note(json_t *measured, const char *note);

/* Returns its rows. The columns end with NULL. */
json_t *measured_add_table(json_t *measured, const char *kind, const char *const *columns);
/* Returns its cells. `f` may be NULL. */
json_t *measured_add_row(json_t *rows, const finding_result *f);
/* `style` is a class of the page, or empty. */
void measured_add_cell(json_t *cells, const char *text, const char *style);

/* The finding's object among a page's data; or NULL if the page does not list it. */
json_t *measured_find_card(json_t *data, const finding_result *f);
void measured_put_on_card(json_t *card, const char *text, const char *style);

#endif
