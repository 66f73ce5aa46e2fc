/* The program's main loop, and its steps: the laps that follow the warm-up. */
#ifndef CUWHY_TRACE_STEPS_H
#define CUWHY_TRACE_STEPS_H

#include "trace/trace.h"

/* The main loop's part of the run, in percent. What a compiler runs while it tunes is not counted.
 */
typedef struct {
    double calls, gpu_time, kernel_time;
} loop_share;

/* Sets t->main_loop, t->steps and t->step_times from the calls that are not left out. They stay
 * empty if the program has no main loop. */
loop_share find_steps(trace *t);

/* When the GPU had got as far as this call: the start of its work, or of the call if it has none.
 */
static inline nanos reached_at(const trace *t, uint32_t index)
{
    const call *c = &t->calls.items[index];
    return c->op_count ? t->ops.items[c->first_op].start : c->start;
}

/* Of the whole run. */
size_t counted_steps(const trace *t);

/* Those in memory. */
static inline size_t step_count(const trace *t)
{
    return t->steps.count ? t->steps.count - 1 : 0;
}

/* NO_TIME if there are no steps. */
nanos median_step_time(const trace *t);

/* These take a call, and are all false if there is no main loop. */

static inline bool is_in_steps(const trace *t, uint32_t index)
{
    return t->steps.count && index >= t->steps.items[0] && index < LAST(t->steps);
}

static inline bool is_before_loop(const trace *t, uint32_t index)
{
    return index < t->main_loop.first;
}

static inline bool is_in_loop(const trace *t, uint32_t index)
{
    return index >= t->main_loop.first && index - t->main_loop.first < t->main_loop.count;
}

static inline bool is_after_loop(const trace *t, uint32_t index)
{
    return t->main_loop.count && index >= t->main_loop.first + t->main_loop.count;
}

#endif
