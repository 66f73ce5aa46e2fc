/* Runs the rules over a model, from the facts that they share to worded findings. */
#include "rules/frameworks.h"
#include "rules/rule.h"
#include "trace/progress.h"

#include <string.h>

static void note_delay(analysis *a, uint32_t culprit, uint32_t victim, nanos delay, nanos *worst)
{
    if (delay <= 0)
        return;
    a->fences[culprit].delay += delay;
    if (victim != culprit && delay > worst[culprit]) {
        worst[culprit] = delay;
        a->fences[culprit].victim = victim;
    }
}

static bool in_legacy_stream(const trace *t, uint32_t index)
{
    return t->streams.items[t->calls.items[index].stream].kind == STREAM_LEGACY;
}

static void find_fence_effects(analysis *a)
{
    const model *m = a->m;
    const graph *g = &m->graph;
    nanos *worst = NEW_LARGE_ARRAY(nanos, a->t->calls.count);
    for (uint32_t index = 1; index < node_count(g); index++) {
        uint32_t later = g->nodes.items[index].call;
        EACH_EDGE (e, g, index) {
            uint32_t earlier = g->nodes.items[e->source].call;
            if (e->kind != EDGE_LEGACY || !g->work_node[later] ||
                !was_unfinished(m, earlier, later))
                continue;
            if (in_legacy_stream(a->t, later))
                a->fences[later].met_work = true;
            else
                a->fences[earlier].held_work = true;
        }
        const op_model *timed = &m->ops[g->nodes.items[index].op];
        if (timed->release == EDGE_LOAD || timed->release == EDGE_LEGACY) {
            bool own_fence =
                timed->release == EDGE_LEGACY && !in_legacy_stream(a->t, timed->through);
            note_delay(a, own_fence ? later : timed->through, later, timed->delay, worst);
        }
    }
    EACH (link, m->links)
        if (link->kind == LINK_LOCK)
            note_delay(a, link->source, link->call, m->calls[link->call].waited, worst);
    free(worst);
}

static void gather_facts(analysis *a)
{
    const trace *t = a->t;
    a->fences = NEW_LARGE_ARRAY(fence_effect, t->calls.count);
    a->released = NEW_LARGE_ARRAY(uint32_t, t->calls.count);
    a->site_calls = NEW_ARRAY(uint32_t, a->m->sites.sites.count);
    EACH_ROW (index, t->allocations)
        a->released[t->allocations.items[index].freed_by] = index;
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        a->site_calls[a->m->sites.of_call[index]] += !(c->flags & CALL_LEFT_OUT);
        if (issues_work(c) && (c->kind == CALL_LAUNCH || c->kind == CALL_GRAPH_LAUNCH)) {
            a->first_kernel = a->first_kernel ? a->first_kernel : index;
            a->last_kernel = index;
        }
    }
    find_fence_effects(a);
}

/* An NCCL kernel's time is partly a wait for other ranks, which no fix in this one shortens. */
static void find_collectives(analysis *a)
{
    const trace *t = a->t;
    bool *is_collective = NEW_ARRAY(bool, t->functions.count);
    EACH_ROW (function, t->functions) {
        const char *name = t->functions.items[function].name;
        is_collective[function] = name && (strstr(name, "ncclDevKernel") ||
                                           strstr(name, "ncclKernel") || strstr(name, "ncclSym"));
    }
    EACH_ROW (op, t->ops) {
        const operation *o = &t->ops.items[op];
        if (!is_collective[function_of_op(t, op)])
            continue;
        a->last_collective = o->call;
        a->collectives += is_judged(t, op);
        a->collective_time += is_judged(t, op) ? o->end - o->start : 0;
    }
    free(is_collective);
}

static void word_finding(const analysis *a, finding *f)
{
    f->rule->describe(a, f);
    translate_fix(a, f);
    f->upper_bound = best_gain(f) > 0 && f->calls.items[0] <= a->last_collective;
    if (f->upper_bound) {
        char *fix = f->fix;
        f->fix = format_string("%s The gain is an upper bound: it crosses an NCCL collective, "
                               "which waits for the other ranks, so they all have to gain it too.",
                               fix);
        free(fix);
    }
}

static void measure_usage(analysis *a)
{
    usage_measure(&a->usage, a->m);
}

static void find_faults(analysis *a)
{
    find_ordering_faults(&a->faults, a->m);
}

/* None of these reads what another writes. */
static void (*const surveys[])(analysis *) = {find_faults, measure_usage, gather_facts,
                                              find_collectives};

static void survey(void *a, size_t index)
{
    surveys[index](a);
}

static void find_or_replay(void *shared, size_t replays)
{
    analysis *a = shared;
    if (replays) {
        replay_as_it_is(a);
        return;
    }
    show_step("measuring overlap and order");
    parallel_for(COUNT_OF(surveys), workers_for(a->t->calls.count), survey, a);
    show_step("applying the rules");
    collect_findings(a);
}

void analysis_run(analysis *a, const model *m)
{
    *a = (analysis){.m = m, .t = m->t};
    parallel_for(2, workers_for(m->t->calls.count), find_or_replay, a);
    predict_gains(a);
    EACH (f, a->findings) {
        word_finding(a, f);
        nanos worth = best_gain(f) == NO_TIME ? f->held : best_gain(f);
        if (f->rule->correctness)
            f->held = 0;
        else
            f->severity = is_significant(a, worth) ? SEVERITY_WARNING : SEVERITY_NOTE;
    }
    show_step(NULL);
}

void analysis_free(analysis *a)
{
    EACH (f, a->findings) {
        void *parts[] = {f->edits.items,     f->calls.items, f->needs.items, f->related.items,
                         f->alone.ops.items, f->message,     f->fix};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            free(parts[i]);
    }
    free(a->findings.items);
    free(a->fences);
    free(a->released);
    free(a->site_calls);
    usage_free(&a->usage);
    ordering_faults_free(&a->faults);
}
