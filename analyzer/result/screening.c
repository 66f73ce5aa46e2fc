#include "result/screening.h"

#include "base/progress.h"
#include "rules/rule.h"
#include "trace/long/abridge.h"

/* Of the rows that may be in memory. */
enum { BATCH_FRACTION = 2 };

typedef struct {
    choice *final;
    const code_border *border;
    map faults; /* by rule, site and how sure it is */
} screener;

/* The nth stretch that the batch keeps is the nth in its trace. */
static size_t stretch_of_call(const choice *batch, const trace *t, uint32_t index)
{
    const kept_stretch *kept = t->abridged.stretches.items;
    size_t at = 0;
    for (; at + 1 < batch->s->stretches.count; at++) {
        if (!batch->of[at].is_kept)
            continue;
        if (index < kept->calls.first + kept->calls.count)
            break;
        kept++;
    }
    return at;
}

static void keep_new_faults(screener *s, const choice *batch, const model *m)
{
    survey run;
    survey_take(&run, m);
    finding_list findings = collect_findings(&run);
    EACH (f, findings) {
        uint64_t place = m->sites.sites.items[m->sites.of_call[f->example]].identity;
        uint64_t key = hash_mix(hash_text(place, f->rule->name), f->fault);
        if (f->fault == FAULT_UNLIKELY || map_get(&s->faults, key))
            continue;
        map_put(&s->faults, key, true);
        size_t index = stretch_of_call(batch, m->t, f->example);
        if (s->final->rows < s->final->s->most_rows)
            choice_keep(s->final, index);
        else
            s->final->unkept_faults += !s->final->of[index].is_kept;
    }
    findings_free(&findings);
    survey_free(&run);
}

static char *screen(screener *s, const choice *batch)
{
    trace t;
    char *problem = trace_load_abridged(&t, batch);
    if (problem)
        return problem;
    scope_request scope = batch->s->scope;
    scope.whole = true;
    apply_scope(&t, &scope);
    model m;
    model_build(&m, &t, s->border);
    show_step("looking for faults");
    keep_new_faults(s, batch, &m);
    model_free(&m);
    trace_free(&t);
    return NULL;
}

char *keep_stretches_with_faults(choice *c, const code_border *border)
{
    screener s = {.final = c, .border = border};
    char *problem = NULL;
    for (size_t next = 0; !problem && next < c->s->stretches.count;) {
        choice batch = choice_begin(c->s);
        uint64_t most = batch.rows + c->s->most_rows / BATCH_FRACTION;
        bool has_any = false;
        for (; next < c->s->stretches.count && batch.rows < most; next++) {
            if (choice_lacks(c, next))
                choice_keep(&batch, next);
            has_any |= choice_lacks(c, next);
        }
        problem = has_any ? screen(&s, &batch) : NULL;
        choice_free(&batch);
    }
    map_free(&s.faults);
    return problem;
}
