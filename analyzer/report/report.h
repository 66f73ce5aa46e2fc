/* From trace files to a finished report. */
#ifndef CUWHY_REPORT_REPORT_H
#define CUWHY_REPORT_REPORT_H

#include "common/border.h"
#include "trace/scope.h"

#include <stdbool.h>

typedef enum { FORMAT_TEXT, FORMAT_JSON, FORMAT_HTML } report_format;

typedef struct {
    report_format format;
    bool all;     /* harmless notes too */
    bool streams; /* each stream's creator, flags, work and waits */
    code_border border;
    scope_request scope;
} report_options;

/* A folder among the paths stands for the traces in it. Returns the report as a new string, or
 * NULL after one line on stderr that says what is wrong with which file. */
char *render_report(const char *const *paths, size_t count, const report_options *options);

#endif
