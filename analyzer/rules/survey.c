#include "rules/survey.h"

static void note_delay(fence_effect *fences, uint32_t culprit, uint32_t victim, nanos delay,
                       nanos *worst)
{
    if (delay <= 0)
        return;
    fences[culprit].delay += delay;
    if (victim != culprit && delay > worst[culprit]) {
        worst[culprit] = delay;
        fences[culprit].victim = victim;
    }
}

static bool in_legacy_stream(const trace *t, uint32_t index)
{
    return is_in_legacy_stream(t, &t->calls.items[index]);
}

static void find_fence_effects(survey *run)
{
    const model *m = run->m;
    const graph *g = &m->graph;
    fence_effect *fences = NEW_LARGE_ARRAY(fence_effect, run->t->calls.count);
    nanos *worst = NEW_LARGE_ARRAY(nanos, run->t->calls.count);
    for (uint32_t index = 1; index < node_count(g); index++) {
        uint32_t later = g->nodes.items[index].call;
        EACH_EDGE (e, g, index) {
            uint32_t earlier = g->nodes.items[e->source].call;
            if (e->kind != EDGE_LEGACY || !g->work_node[later] ||
                !was_unfinished(m, earlier, later))
                continue;
            if (in_legacy_stream(run->t, later))
                fences[later].met_work = true;
            else
                fences[earlier].held_work = true;
        }
        const op_timing *timed = &m->timing.ops[g->nodes.items[index].op];
        if (timed->release == EDGE_LOAD || timed->release == EDGE_LEGACY) {
            bool own_fence =
                timed->release == EDGE_LEGACY && !in_legacy_stream(run->t, timed->through);
            note_delay(fences, own_fence ? later : timed->through, later, timed->delay, worst);
        }
    }
    EACH (link, m->threads.locks.links)
        note_delay(fences, link->source, link->call, m->timing.calls[link->call].waited, worst);
    free(worst);
    run->fences = fences;
}

static void count_calls(survey *run)
{
    const trace *t = run->t;
    uint32_t *released = NEW_LARGE_ARRAY(uint32_t, t->calls.count);
    uint32_t *site_calls = NEW_ARRAY(uint32_t, run->m->sites.sites.count);
    uint32_t *stack_calls = NEW_ARRAY(uint32_t, t->stacks.count);
    uint32_t *latest = NEW_ARRAY(uint32_t, t->stacks.count);
    bool *is_shared = NEW_ARRAY(bool, t->stacks.count);
    EACH_ROW (index, t->allocations)
        released[t->allocations.items[index].freed_by] = index;
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        uint32_t judged = c->flags & CALL_LEFT_OUT ? 0 : call_weight(t, index);
        site_calls[run->m->sites.of_call[index]] += judged;
        stack_calls[c->stack] += judged;
        is_shared[c->stack] |= latest[c->stack] && t->calls.items[latest[c->stack]].end > c->start;
        latest[c->stack] = index;
        if (launches_kernels(c)) {
            run->first_kernel = run->first_kernel ? run->first_kernel : index;
            run->last_kernel = index;
        }
    }
    run->released = released;
    run->site_calls = site_calls;
    run->stack_calls = stack_calls;
    run->stack_is_shared = is_shared;
    free(latest);
}

static void find_collectives(survey *run)
{
    const trace *t = run->t;
    EACH_ROW (op, t->ops) {
        const operation *o = &t->ops.items[op];
        if (!is_nccl_op(t, op))
            continue;
        run->collectives.last_call = o->call;
        run->collectives.count += is_judged(t, op) ? op_weight(t, op) : 0;
        run->collectives.time += is_judged(t, op) ? counted_op_time(t, op) : 0;
    }
}

static void measure_usage(survey *run)
{
    usage_measure(&run->usage, run->m);
}

static void find_faults(survey *run)
{
    find_ordering_faults(&run->faults, run->m);
}

static void find_early(survey *run)
{
    run->early = early_accesses_find(run->m);
}

static void find_benchmark(survey *run)
{
    run->benchmark = find_benchmark_loops(run->m);
}

static void map_captures(survey *run)
{
    run->captures = capture_map_build(run->m);
}

/* Each fills in members of its own, and reads only the model. */
static void (*const parts[])(survey *) = {find_faults, measure_usage,    find_fence_effects,
                                          count_calls, find_collectives, find_benchmark,
                                          find_early,  map_captures};

static void take_part(void *run, size_t index)
{
    parts[index](run);
}

void survey_take(survey *run, const model *m)
{
    *run = (survey){.m = m, .t = m->t};
    parallel_for(COUNT_OF(parts), workers_for(m->t->calls.count), take_part, run);
}

void survey_free(survey *run)
{
    free((void *)run->fences);
    free((void *)run->released);
    free((void *)run->site_calls);
    free((void *)run->stack_calls);
    free((void *)run->stack_is_shared);
    free(run->benchmark.loops.items);
    capture_map_free(&run->captures);
    usage_free(&run->usage);
    ordering_faults_free(&run->faults);
    early_accesses_free(&run->early);
}
