#include "result/fixes/derive.h"

#include "predict/trial.h"

#include <string.h>

static void add_module(place_list *modules, code_place module)
{
    EACH (known, *modules)
        if (!strcmp(known->path, module.path))
            return;
    PUSH(*modules, module);
}

static nanos gain_of_all(const analysis *a, const run_fixes *own)
{
    if (a->unedited.untraced_time == NO_TIME || a->total_gain == NO_TIME)
        return NO_TIME;
    index_list chosen = {0};
    for (uint32_t i = 0; i < a->findings.count; i++) {
        const finding *f = &a->findings.items[i];
        if (f->verdict.severity != SEVERITY_WARNING || own->of.items[i].obstacle)
            continue;
        PUSH(chosen, i);
        EACH (needed, f->payoff.needs)
            if (!own->of.items[*needed].obstacle)
                PUSH(chosen, *needed);
    }
    nanos gain = NO_TIME;
    if (chosen.count) {
        edit_set *plan = plan_of_findings(a->t, &a->findings, &chosen);
        replay fixed;
        replay_times(&fixed, a->m, plan);
        gain = MAX(0, MIN(a->total_gain, a->unedited.untraced_time - running_time(a->m, &fixed)));
        replay_free(&fixed);
        free(plan);
    }
    free(chosen.items);
    return gain;
}

typedef struct {
    run_fixes *own; /* by process */
    const result_request *asked;
} fix_visit;

/* Each process fills in a run_fixes of its own, by its own findings. */
static void visit_process(void *context, const live_process *live)
{
    const fix_visit *visit = context;
    if (visit->asked->visit)
        visit->asked->visit(visit->asked->context, live);
    run_fixes *own = &visit->own[live->index];
    const trace *t = live->m->t;
    place_finder finder;
    place_finder_begin(&finder, live->m, &own->memory);
    EACH (f, live->a->findings)
        PUSH(own->of, is_about_a_race(f) && f->verdict.shown
                          ? derive_race(&finder, &live->a->survey, f)
                          : derive_remedy(&finder, f));
    derive_arguments(&finder, &own->kernels);
    EACH_ROW (index, t->frames) {
        code_place place = place_of_frame(&finder, index);
        if (place.build_id)
            add_module(&own->modules, place);
    }
    place_finder_end(&finder);
    EACH_ROW (op, t->ops)
        if (t->ops.items[op].kind == OP_DOWNLOAD)
            own->download_bytes += t->ops.items[op].bytes * op_weight(t, op);
    own->has_several_streams = live->m->host.working_streams > 1;
    own->gain_of_all = gain_of_all(live->a, own);
}

static void merge_process(run_fixes *all, run_fixes *own, const process_result *process)
{
    for (size_t i = 0; i < own->of.count; i++) {
        const finding_fix *from = &own->of.items[i];
        finding_fix *to = &all->of.items[process->in_run.items[i]];
        if (to->obstacle)
            continue;
        fix_add(&to->remedy, &from->remedy);
        /* Another process may have the two sides the other way round. */
        if (from->is_race && fix_is_empty(&to->reversed)) {
            to->is_race = true;
            fix_add(&to->in_order, &from->in_order);
            fix_add(&to->reversed, &from->reversed);
            to->has_one_thread = from->has_one_thread;
            to->added_delay = from->added_delay;
        }
    }
    fix_add(&all->kernels, &own->kernels);
    EACH (module, own->modules)
        add_module(&all->modules, *module);
    all->download_bytes = MAX(all->download_bytes, own->download_bytes);
    all->gain_of_all = MAX(all->gain_of_all, own->gain_of_all);
    all->has_several_streams |= own->has_several_streams;
    EACH (allocated, own->memory)
        arena_keep(&all->memory, *allocated);
    own->memory.count = 0;
}

bool analyse_run_with_fixes(run_result *run, run_fixes *fixes, const source_list *sources,
                            const result_request *asked)
{
    run_fixes *own = NEW_ARRAY(run_fixes, sources->count);
    result_request request = *asked;
    request.visit = visit_process;
    request.context = &(fix_visit){own, asked};
    /* A fix that is applied to only some of the processes would be measured wrongly. */
    bool analysed = analyse_run(run, sources, &request) && !run->unreadable.count;
    if (!analysed)
        run_result_free(run);
    *fixes = (run_fixes){.gain_of_all = NO_TIME};
    /* The process in which a finding is worst says whether it can be tried. */
    EACH (f, run->findings) {
        const finding_fix *worst = &own[f->process].of.items[f->index];
        PUSH(fixes->of, (finding_fix){.obstacle = worst->obstacle, .is_race = worst->is_race});
    }
    for (size_t i = 0; i < sources->count; i++) {
        if (analysed)
            merge_process(fixes, &own[i], &run->processes.items[i]);
        run_fixes_free(&own[i]);
    }
    free(own);
    return analysed;
}

void run_fixes_free(run_fixes *fixes)
{
    EACH (each, fixes->of) {
        fix_free(&each->remedy);
        fix_free(&each->in_order);
        fix_free(&each->reversed);
    }
    free(fixes->of.items);
    fix_free(&fixes->kernels);
    free(fixes->modules.items);
    arena_free(&fixes->memory);
    *fixes = (run_fixes){0};
}
