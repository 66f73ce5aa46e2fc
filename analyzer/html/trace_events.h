/* Chrome's trace-event JSON, which Perfetto opens. It is written as it is made. */
#ifndef CUWHY_HTML_TRACE_EVENTS_H
#define CUWHY_HTML_TRACE_EVENTS_H

#include "rules/rule.h"

#include <stdio.h>

typedef struct {
    FILE *out;
    int64_t origin_ns; /* the wall-clock time that becomes 0 */
    bool all;          /* harmless notes too */
    uint64_t events, flows;
    uint32_t last_id; /* of groups and tracks, which share one series */
} event_file;

/* Called for each trace, of which there must be one at least. */
void write_events(event_file *file, const analysis *a);
void end_events(event_file *file);

#endif
