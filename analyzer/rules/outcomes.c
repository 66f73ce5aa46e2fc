#include "rules/outcomes.h"

#include "model/replay.h"
#include "trace/progress.h"

/* Replays side by side may take this much, at about so much for each call and operation. */
#define REPLAY_MEMORY ((size_t)1 << 30)
enum { REPLAY_BYTES_PER_ROW = 40 };
enum { WHOLE_RUN_OPS = 256, EXCERPT_OPS = 48, LEAD_IN_OPS = 8 };

static size_t replay_workers(const trace *t)
{
    size_t rows = t->calls.count + t->ops.count;
    size_t workers = workers_for(rows);
    return MAX(1, MIN(workers, REPLAY_MEMORY / (rows * REPLAY_BYTES_PER_ROW)));
}

static edit_set *plan_of(const analysis *a, const index_list *findings)
{
    edit_set *plan = NEW_LARGE_ARRAY(edit_set, a->t->calls.count);
    EACH (index, *findings)
        EACH (edit, a->findings.items[*index].edits)
            plan[edit->call] |= edit->edits;
    return plan;
}

edit_set *plan_of_fix(const analysis *a, const finding *f)
{
    edit_set *plan = plan_of(a, &f->needs);
    EACH (edit, f->edits)
        plan[edit->call] |= edit->edits;
    return plan;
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
    return last - first;
}

/* From the first GPU operation on, so that no fix is credited with CUDA's start-up. Where the
 * GPU's records end early, the host's later waits cannot be replayed. */
static nanos running_time(const model *m, const replay *r)
{
    bool ends_early = m->recorded_until < m->t->calls.count;
    return (ends_early ? r->last_end : r->finish) - r->first_start;
}

static void replay_unedited(void *shared, size_t with_tracer)
{
    analysis *a = shared;
    edit_set *plan = with_tracer ? NULL : plan_of(a, &(index_list){0});
    replay r;
    replay_gpu_times(&r, a->m, plan);
    if (with_tracer) {
        a->replay_error = judged_span(a->m, &r) - model_span(a->m);
    } else {
        a->untraced_span = judged_span(a->m, &r);
        a->untraced_time = running_time(a->m, &r);
    }
    replay_free(&r);
    free(plan);
}

void replay_as_it_is(analysis *a)
{
    a->untraced_span = a->untraced_time = a->replay_error = NO_TIME;
    /* A wait for work that has no record would pass for the call's own time. */
    if (has_gpu_times(a->m) && (uint64_t)a->m->holes * 100 <= a->m->judged_ops &&
        a->t->calls.items[0].op_count != a->m->by_start.count)
        parallel_for(2, replay_workers(a->t), replay_unedited, a);
}

static excerpt take_excerpt(const trace *t, const replay *r, uint32_t around)
{
    excerpt taken = {.call = around, .first_op = t->calls.items[1].first_op};
    size_t end = t->ops.count;
    taken.whole = end - taken.first_op <= WHOLE_RUN_OPS;
    if (!taken.whole) {
        taken.first_op = MAX(taken.first_op + LEAD_IN_OPS,
                             MIN(t->calls.items[around].first_op, (uint32_t)end - EXCERPT_OPS)) -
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

excerpt excerpt_of_fix(const analysis *a, const finding *f)
{
    if (f->alone.call == f->worst && !f->needs.count) {
        excerpt copy = {.call = f->worst, .first_op = f->alone.first_op, .whole = f->alone.whole};
        EACH (op, f->alone.ops)
            PUSH(copy.ops, *op);
        return copy;
    }
    edit_set *plan = plan_of_fix(a, f);
    replay r;
    replay_gpu_times(&r, a->m, plan);
    excerpt taken = take_excerpt(a->t, &r, f->worst);
    replay_free(&r);
    free(plan);
    return taken;
}

/* A rule may pick another example when it words a finding, so a draft is worded to see which. */
static uint32_t example_of(const analysis *a, const finding *f)
{
    finding draft = *f;
    f->rule->describe(a, &draft);
    free(draft.message);
    free(draft.fix);
    free(draft.related.items);
    return draft.worst;
}

void list_fixes(const predictor *p, fix_set fixes, index_list *findings)
{
    for (size_t i = 0; i < p->chosen.count; i++)
        if (fixes & FIX(i))
            PUSH(*findings, p->chosen.items[i]);
    for (size_t i = 0; i < p->remainder_count; i++)
        if (fixes & REMAINDER(i))
            EACH (index, p->remainders[i])
                PUSH(*findings, *index);
}

static void replay_outcome(void *shared, size_t index)
{
    const predictor *p = shared;
    const analysis *a = p->a;
    outcome *wanted = &p->outcomes.items[p->replayed + index];
    index_list findings = {0};
    list_fixes(p, wanted->fixes, &findings);
    edit_set *plan = plan_of(a, &findings);
    free(findings.items);
    replay r;
    replay_gpu_times(&r, a->m, plan);
    wanted->time = running_time(a->m, &r);
    for (size_t i = 0; i < p->chosen.count; i++)
        if (wanted->fixes == FIX(i))
            chosen(p, i)->alone = take_excerpt(a->t, &r, example_of(a, chosen(p, i)));
    replay_free(&r);
    free(plan);
}

static size_t position_of(predictor *p, fix_set fixes)
{
    for (size_t i = 0; i < p->outcomes.count; i++)
        if (p->outcomes.items[i].fixes == fixes)
            return i;
    PUSH(p->outcomes, (outcome){.fixes = fixes});
    return p->outcomes.count - 1;
}

bool want(predictor *p, fix_set fixes)
{
    return position_of(p, fixes) >= p->replayed;
}

nanos gain_of(predictor *p, fix_set fixes)
{
    size_t position = position_of(p, fixes);
    if (position >= p->replayed) {
        show_step("replaying the fixes");
        parallel_for(p->outcomes.count - p->replayed, p->workers, replay_outcome, p);
        p->replayed = p->outcomes.count;
    }
    return MAX(0, p->a->untraced_time - p->outcomes.items[position].time);
}

void predictor_begin(predictor *p, analysis *a)
{
    *p = (predictor){.a = a, .replayed = 1, .workers = replay_workers(a->t)};
    PUSH(p->outcomes, (outcome){.time = a->untraced_time});
}

void predictor_end(predictor *p)
{
    for (size_t i = 0; i < p->remainder_count; i++)
        free(p->remainders[i].items);
    free(p->chosen.items);
    free(p->outcomes.items);
}
