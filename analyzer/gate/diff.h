/* The comparison of two reports. */
#ifndef CUWHY_GATE_DIFF_H
#define CUWHY_GATE_DIFF_H

#include "report/document.h"

/* The document that docs/ci-gate.md describes, from two results of analyse_paths. */
json_t *compare_reports(const json_t *before, const json_t *after);

void write_text_diff(FILE *out, const json_t *diff, bool all);

#endif
