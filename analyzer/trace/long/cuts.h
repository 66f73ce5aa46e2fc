/* Cuts the calls into stretches as they come. */
#ifndef CUWHY_TRACE_LONG_CUTS_H
#define CUWHY_TRACE_LONG_CUTS_H

#include "trace/long/skim.h"

typedef struct {
    int64_t id;
    uint64_t rows_until; /* of the whole trace, up to and with this call */
    nanos start;
    float duration, pause;
    uint32_t sort;
    bool is_novel, is_judged;
} pending_call;

typedef struct {
    skim *s;
    uint64_t least_rows; /* of a stretch, which has up to twice as many */
    uint64_t rows_cut;
    VECTOR(pending_call) pending;
    index_list counts; /* by sort; all 0 between two cuts */
    uint32_t marker;
} cutter;

cutter cutter_begin(skim *s);
void cutter_add(cutter *c, pending_call added);
void cutter_end(cutter *c);

#endif
