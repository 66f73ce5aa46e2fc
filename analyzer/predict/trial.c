#include "predict/trial.h"

/* Replays that run at once may take this much memory together. */
#define REPLAY_MEMORY ((size_t)1 << 30)
/* What a replay's arrays take for each call and operation. */
enum { REPLAY_BYTES_PER_ROW = 40 };
/* A wait for work that has no record passes for the call's own time. With more records missing than
 * this, that error could reach a significant gain. */
enum { MOST_MISSING_PERCENT = 1 };
/* The picture beside a finding is 32 columns wide, and more operations would blur into a bar. */
enum { WHOLE_RUN_OPS = 256, EXCERPT_OPS = 48, LEAD_IN_OPS = 8 };

size_t replay_workers(const trace *t)
{
    size_t rows = t->calls.count + t->ops.count;
    size_t workers = workers_for(rows);
    return MAX(1, MIN(workers, REPLAY_MEMORY / (rows * REPLAY_BYTES_PER_ROW)));
}

void add_to_plan(edit_set *plan, const finding *f)
{
    EACH (edit, f->edits)
        plan[edit->call] |= edit->edits;
}

edit_set *plan_of_findings(const trace *t, const finding_list *findings, const index_list *which)
{
    edit_set *plan = NEW_LARGE_ARRAY(edit_set, t->calls.count);
    EACH (index, *which)
        add_to_plan(plan, &findings->items[*index]);
    return plan;
}

static nanos replayed_start(const void *shared, uint32_t op)
{
    const replay *r = shared;
    return r->graph->node_of_op[op] ? r->start[r->graph->node_of_op[op]] : NO_TIME;
}

nanos replayed_time(const trace *t, const replay *r, time_span span)
{
    return counted_in_replay(t, span, replayed_start, r);
}

/* Work that has no call is not replayed, and keeps its times. */
static nanos judged_span(const model *m, const replay *r)
{
    nanos first = INT64_MAX;
    nanos last = NO_TIME;
    EACH_ROW (op, m->t->ops) {
        uint32_t index = r->graph->node_of_op[op];
        if (is_judged(m->t, op)) {
            first = MIN(first, index ? r->start[index] : m->t->ops.items[op].start);
            last = MAX(last, index ? r->end[index] : m->t->ops.items[op].end);
        }
    }
    return replayed_time(m->t, r, (time_span){first, last});
}

/* From the first GPU operation on, so that no fix is credited with CUDA's start-up. Where the
 * GPU's records end early, the host's later waits cannot be replayed. */
nanos running_time(const model *m, const replay *r)
{
    bool ends_early = m->gpu.recorded_until < m->t->calls.count;
    return replayed_time(m->t, r,
                         (time_span){r->first_start, ends_early ? r->last_end : r->finish});
}

typedef struct {
    const model *m;
    unedited_run result;
} unedited_job;

static void replay_with_or_without_tracer(void *shared, size_t with_tracer)
{
    unedited_job *job = shared;
    const model *m = job->m;
    edit_set *plan = with_tracer ? NULL : NEW_LARGE_ARRAY(edit_set, m->t->calls.count);
    replay r;
    replay_gpu_times(&r, m, plan);
    if (with_tracer) {
        job->result.replay_error = judged_span(m, &r) - model_span(m);
    } else {
        job->result.untraced_span = judged_span(m, &r);
        job->result.untraced_time = running_time(m, &r);
    }
    replay_free(&r);
    free(plan);
}

unedited_run replay_unedited(const model *m)
{
    unedited_job job = {m, {NO_TIME, NO_TIME, NO_TIME}};
    bool recorded = (uint64_t)m->gpu.missing_records * 100 <=
                    (uint64_t)m->gpu.judged_ops * MOST_MISSING_PERCENT;
    bool any_op_has_call = m->t->calls.items[0].op_count != m->gpu.by_start.count;
    if (has_gpu_times(m) && recorded && any_op_has_call)
        parallel_for(2, replay_workers(m->t), replay_with_or_without_tracer, &job);
    return job.result;
}

excerpt excerpt_take(const trace *t, const replay *r, uint32_t around)
{
    excerpt taken = {.call = around, .first_op = t->calls.items[1].first_op};
    uint32_t end = (uint32_t)t->ops.count;
    while (taken.first_op < end && !is_judged(t, taken.first_op))
        taken.first_op++;
    while (taken.first_op < end && !is_judged(t, end - 1))
        end--;
    taken.whole = end - taken.first_op <= WHOLE_RUN_OPS;
    if (!taken.whole) {
        taken.first_op = MAX(taken.first_op + LEAD_IN_OPS,
                             MIN(t->calls.items[around].first_op, end - EXCERPT_OPS)) -
                         LEAD_IN_OPS;
        end = taken.first_op + EXCERPT_OPS;
    }
    for (uint32_t op = taken.first_op; op < end; op++) {
        uint32_t index = r->graph->node_of_op[op];
        PUSH(taken.ops,
             (replayed_op){r->start[index], r->end[index], r->graph->nodes.items[index].stream});
    }
    return taken;
}
