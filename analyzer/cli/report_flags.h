/* The options of every command that prints a report. */
#ifndef CUWHY_CLI_REPORT_FLAGS_H
#define CUWHY_CLI_REPORT_FLAGS_H

#include "cli/command.h"
#include "report/report.h"

extern const option_row report_flags[];

/* Without the first two, --format and --streams, which only shape a report. */
#define ANALYSIS_FLAGS (report_flags + 2)

/* What those options chose, with the globs of the environment added. */
const report_options *chosen_report_options(void);

/* Without --format, a name that ends in .json or .html chooses it. */
void follow_file_name(const char *path);

#endif
