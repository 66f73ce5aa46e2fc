/* What the formats and the merge rely on in a result, and no single field's kind can say. */
#ifndef CUWHY_RESULT_SUMMARY_CONSISTENCY_H
#define CUWHY_RESULT_SUMMARY_CONSISTENCY_H

#include "result/result.h"

/* The first contradiction in it, or NULL. Its fields have been checked one by one. */
const char *summary_contradiction(const process_result *process);

#endif
