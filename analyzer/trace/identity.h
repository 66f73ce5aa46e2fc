/* Tells whether a trace and a summary, or two summaries, are of one process. */
#ifndef CUWHY_TRACE_IDENTITY_H
#define CUWHY_TRACE_IDENTITY_H

#include "trace/sources.h"

#include <stdint.h>

/* The same for a trace and its summaries, also after the trace has grown or moved. 0 if the file
 * cannot be read. Summaries store it, so what goes into it must not change. */
uint64_t identity_of_process(const trace_source *source);

#endif
