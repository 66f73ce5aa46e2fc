/* The HTML report: one page that carries its style, its script and its data. */
#ifndef CUWHY_HTML_HTML_H
#define CUWHY_HTML_HTML_H

#include "report/document.h"

/* What all processes' timelines may take together. The findings and the page need the rest of
 * 10 MB. */
enum { SCENE_BYTES = 7500000, FINDING_BYTES = 1500000 };

/* Adds to describe_analysis's result what the page needs from the model: the trace's "_scene", of
 * at most `bytes`, and each finding's "_process" and "_stack". */
void add_scene(json_t *described, const analysis *a, size_t process, size_t bytes, bool all);

/* A new string of JSON with no "<" in it, so that no text can end the element that holds it. */
char *embeddable_json(const json_t *value);

void write_html_report(FILE *out, const json_t *report, const report_options *options);

#endif
