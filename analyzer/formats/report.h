/* From trace files to a finished report, in any of its formats. */
#ifndef CUWHY_FORMATS_REPORT_H
#define CUWHY_FORMATS_REPORT_H

#include "result/analyse.h"

#include <stdio.h>

typedef enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_HTML } report_format;

typedef struct {
    report_format format;
    bool all;     /* every finding */
    bool streams; /* each stream's creator, flags, work and waits */
    analysis_options analysis;
} report_options;

/* A folder among the paths stands for the traces in it. Returns the report as a new string, or
 * NULL after one line on stderr that says what is wrong with which file. */
char *report_render(char *const *paths, size_t count, const report_options *options);

/* Prints it, in colour if it is text and `to` is a terminal. */
void report_print(FILE *to, const char *report, report_format format);
/* The same to standard output, or to the file at `path`. It complains before it returns false. */
bool report_write(const char *path, const char *report, report_format format);

#endif
