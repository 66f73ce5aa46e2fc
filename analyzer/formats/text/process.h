/* One process in the text report. */
#ifndef CUWHY_FORMATS_TEXT_PROCESS_H
#define CUWHY_FORMATS_TEXT_PROCESS_H

#include "result/result.h"

#include <stdio.h>

/* How far its streams and devices overlapped. It must have a span. */
void text_write_overlap(FILE *out, const process_result *process, bool with_devices);

/* Its failed calls, its scope and its caveats. Without `all`, expected failures are left out, and a
 * long list is cut short. */
void text_write_caveats(FILE *out, const process_result *process, bool all);

/* Its critical path, and how closely the replay matched it. */
void text_write_basis(FILE *out, const process_result *process);

#endif
