/* Results as JSON, in the forms that docs/json-report.md and docs/ci-gate.md define. */
#ifndef CUWHY_FORMATS_JSON_H
#define CUWHY_FORMATS_JSON_H

#include "formats/json_values.h"
#include "result/comparison.h"

#include <stdio.h>

void json_write_report(FILE *out, const run_result *run);
void json_write_comparison(FILE *out, const comparison *c);

/* Parts of the report, which the page embeds too. */
json_t *json_of_unreadable(const run_result *run);
json_t *json_of_finding(const run_result *run, const finding_result *f);
/* Without the critical path, the streams and the processes that shared its GPU. */
json_t *json_of_process_summary(const process_result *process, size_t most_failures,
                                bool with_expected);

#endif
