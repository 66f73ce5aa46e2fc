/* Choosing which part of a run to judge. The model always covers the whole run, so that work from
 * outside still explains what it delayed; only findings and figures are narrowed. */
#ifndef CUWHY_TRACE_SCOPE_H
#define CUWHY_TRACE_SCOPE_H

#include "trace/sites.h"

typedef struct {
    const char *range; /* an NVTX range's name, or a glob */
    nanos from, to;    /* since CUDA started; `to` is 0 for the end */
    bool whole;        /* with a framework's start-up and warm-up */
} scope_request;

/* Marks the calls outside the scope and outside the recording's windows as CALL_LEFT_OUT, and
 * words the scope in t->scope. Finds the steps in what remains, and with no request narrows a
 * framework's scope to them. */
void apply_scope(trace *t, const scope_request *request);

/* The recording window that a time falls in, from 1; 0 if none. A whole run is one window. What an
 * abridged trace leaves out is as if it had not been recorded. */
uint32_t window_at(const trace *t, nanos time);

static inline bool is_in_requested_time(const scope_request *request, nanos time)
{
    return time >= request->from && (!request->to || time <= request->to);
}

bool is_range_named(const char *glob, const char *name);
/* Prepares the spans of NVTX ranges for is_in_ranges. */
void merge_ranges(time_span *spans, size_t count);
bool is_in_ranges(const time_span *spans, size_t count, nanos time);

/* Sorts the NVTX ranges and finds each one's parent. */
void nest_ranges(trace *t);

/* A new string: the ranges that a thread was in, outermost first, as "step / forward"; or NULL. */
char *ranges_at(const trace *t, uint32_t thread, nanos time);

#endif
