/* Where a process's time went, as a bar with a row for each part. */
#ifndef CUWHY_FORMATS_TEXT_PARTS_H
#define CUWHY_FORMATS_TEXT_PARTS_H

#include "result/result.h"

#include <stdio.h>

/* The parts of a step, and those of the span unless the steps fill it. If the GPU is the limit, the
 * top kernels stand in their place. The process must have a span. */
void text_write_parts(FILE *out, const process_result *process);

/* The parts of a step as shares alone. A rank's own steps are a few more or fewer than those of its
 * job, and so their times would not add up to the job's. */
void text_write_shares_of_step(FILE *out, const process_result *process);

#endif
