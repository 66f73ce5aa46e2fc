/* What the calls and times in memory stand for. Of a long trace only some stretches are loaded, and
 * each counts for others that are like it; trace/long/ chooses them. So whatever adds up over a run
 * goes through these functions. For a trace that is loaded whole they change nothing. */
#ifndef CUWHY_TRACE_ABRIDGEMENT_H
#define CUWHY_TRACE_ABRIDGEMENT_H

#include "trace/trace.h"

static inline bool is_abridged(const trace *t)
{
    return t->abridged.weights;
}

/* How many of the run's calls this one stands for. That is none for a call that is only there as
 * context, and nothing may be found to be wrong with such a call. */
static inline uint32_t call_weight(const trace *t, uint32_t index)
{
    return is_abridged(t) ? t->abridged.weights[index] : 1;
}

static inline uint32_t op_weight(const trace *t, uint32_t op)
{
    return is_abridged(t) ? t->abridged.weights[t->ops.items[op].call] : 1;
}

static inline nanos counted_op_time(const trace *t, uint32_t op)
{
    return (t->ops.items[op].end - t->ops.items[op].start) * op_weight(t, op);
}

int64_t counted_calls(const trace *t, const index_list *calls);

nanos abridged_time(const abridgement *a, nanos time);

/* A clock that runs faster in a stretch that counts for others, and stands still between them. */
static inline nanos counted_time(const trace *t, nanos time)
{
    return is_abridged(t) ? abridged_time(&t->abridged, time) : time;
}

static inline nanos counted_between(const trace *t, nanos start, nanos end)
{
    return counted_time(t, end) - counted_time(t, start);
}

/* The time from `start` to `end` in a replay, in which each operation starts at start_of(op), or at
 * NO_TIME if it is not replayed. */
nanos counted_in_replay(const trace *t, time_span span,
                        nanos (*start_of)(const void *replay, uint32_t op), const void *replay);

/* The unbroken run of calls that a time falls in, from 1; 0 if none. A whole trace is one. */
uint32_t passage_at(const trace *t, nanos time);

static inline bool has_gap_between(const trace *t, uint32_t earlier, uint32_t later)
{
    return passage_at(t, t->calls.items[earlier].start) !=
           passage_at(t, t->calls.items[later].start);
}

/* Whether the event may have got its first record, before this call, in a part that is left out. */
bool may_be_recorded_in_a_gap(const trace *t, uint32_t event, uint32_t index);

void abridgement_free(abridgement *a);

#endif
