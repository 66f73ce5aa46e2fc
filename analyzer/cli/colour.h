#ifndef CUWHY_CLI_COLOUR_H
#define CUWHY_CLI_COLOUR_H

#include "report/report.h"

#include <stdio.h>

/* A text report, verdict or comparison gets colours if `to` is a terminal whose user wants them. */
void print_report(FILE *to, const char *report, report_format format);

#endif
