/* Notices what a program does for the first time. A race needs a new order of calls, a wait for
 * another record, or memory that passes between streams in a new way, so a stretch without any of
 * those has no race that an earlier one lacks. */
#ifndef CUWHY_TRACE_LONG_PATTERNS_H
#define CUWHY_TRACE_LONG_PATTERNS_H

#include "trace/long/skim.h"

typedef struct pattern_finder pattern_finder;

pattern_finder *patterns_begin(const skim *s);
void patterns_end(pattern_finder *f);

/* Takes the calls in their order. Returns whether this one makes a new pattern. */
bool patterns_add_call(pattern_finder *f, const skimmed_call *c, uint32_t sort);

/* The same for any other fact. */
bool patterns_add(pattern_finder *f, uint64_t pattern);

#endif
