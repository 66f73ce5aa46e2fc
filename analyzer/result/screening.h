/* A long trace can have more novel stretches than fit in memory together. Each of them is still
 * searched for races and other faults, a few at a time. */
#ifndef CUWHY_RESULT_SCREENING_H
#define CUWHY_RESULT_SCREENING_H

#include "common/border.h"
#include "trace/long/choice.h"

/* Keeps the first stretch that shows each fault. Returns NULL, or a new string that says why the
 * trace cannot be read. */
char *keep_stretches_with_faults(choice *c, const code_border *border);

#endif
