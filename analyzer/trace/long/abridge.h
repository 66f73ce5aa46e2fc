/* Loads the chosen stretches of a long trace as one trace, with their true times. */
#ifndef CUWHY_TRACE_LONG_ABRIDGE_H
#define CUWHY_TRACE_LONG_ABRIDGE_H

#include "trace/long/choice.h"

/* Returns NULL, or a new string that says why the trace cannot be read. */
char *trace_load_abridged(trace *t, const choice *c);

/* What abridge.c and weights.c share. */

#define KEPT_ROWS(table) "temp.kept_" table " CROSS JOIN " table " ON id = kept"

/* Why a call is in kept_call_log. */
typedef enum {
    KEPT_IN_PASSAGE,
    KEPT_AS_ORIGIN, /* it makes, ends or sets up something that a passage uses */
    KEPT_AS_SITE    /* it is the first of its sort; ids depend on which sites there are */
} kept_reason;

typedef VECTOR(call_run) call_run_list;

/* Fills in t->abridged, for the calls of kept_call_log that have been loaded. */
char *weigh_calls(trace *t, const choice *c, const call_run_list *passages);

#endif
