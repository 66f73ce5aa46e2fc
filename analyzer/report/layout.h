/* Putting text on a terminal. Everything passes through printable(), so that a kernel's name or a
 * path stays text. */
#ifndef CUWHY_REPORT_LAYOUT_H
#define CUWHY_REPORT_LAYOUT_H

#include "report/document.h"
#include "rules/phrases.h"

enum { LINE_WIDTH = 100 };

void print_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Wraps between words; later lines are indented as far as the label is long. */
void print_paragraph(FILE *out, const char *label, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The columns that UTF-8 text takes. */
int text_width(const char *text);

phrase site_phrase(const json_t *described); /* "pipeline.cu:41 in download()" */
phrase counted(int64_t count, const char *one, const char *many);
int percent(int64_t part, int64_t whole);

#endif
