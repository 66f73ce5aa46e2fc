/* The HTML report: one page that carries its style, its script and its data. */
#ifndef CUWHY_FORMATS_HTML_PAGE_H
#define CUWHY_FORMATS_HTML_PAGE_H

#include "result/live_process.h"

#include <jansson.h>
#include <stdio.h>

/* What the page needs from the models, gathered while each is in memory. */
typedef struct html_page html_page;

/* For one of the `runs` that a page is to show. `all` lists every finding and failed call. */
html_page *html_page_new(size_t processes, size_t runs, bool all);
void html_page_free(html_page *page);

/* The `visit` of a result_request, whose context is the page. */
void html_page_add_process(void *page, const live_process *live);

void html_page_write(FILE *out, const html_page *page, const run_result *run);

/* The same in three parts, between which a run's data can be added to. Its timelines are written at
 * once, numbered from `first`. The end frees the data. */
void html_page_begin(FILE *out);
json_t *html_page_add_run(FILE *out, const html_page *page, const run_result *run, size_t first);
void html_page_end(FILE *out, json_t *data);

#endif
