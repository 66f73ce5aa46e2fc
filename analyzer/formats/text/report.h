/* The text report: the verdict, each process's summary, the findings, and what the gains rest on.
 */
#ifndef CUWHY_FORMATS_TEXT_REPORT_H
#define CUWHY_FORMATS_TEXT_REPORT_H

#include "result/result.h"

#include <stdio.h>

typedef struct {
    bool all;     /* every finding, process and failure */
    bool streams; /* each stream's creator, flags, work and waits */
} text_detail;

void text_write_report(FILE *out, const run_result *run, text_detail detail);

#endif
