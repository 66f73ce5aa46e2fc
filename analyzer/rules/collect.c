/* Offers every call to each rule in turn, and groups the matches into findings. */
#include "rules/rule.h"

#define RULE_ADDRESS(name) &name##_rule,
static const rule *const rules[] = {RULES(RULE_ADDRESS)};

static uint32_t group_of(const analysis *a, const rule *r, uint32_t index)
{
    return r->grouping == BY_SITE     ? a->m->sites.of_call[index]
           : r->grouping == BY_STREAM ? a->t->calls.items[index].stream
                                      : 0;
}

static void add_match(finding *f, uint32_t index, const match *found)
{
    if (found->edits)
        PUSH(f->edits, (call_edit){index, found->edits});
    for (size_t i = 0; i < COUNT_OF(found->companions); i++)
        if (found->companions[i].call)
            PUSH(f->edits, found->companions[i]);
    if (!found->offends)
        return;
    PUSH(f->calls, index);
    f->held += MAX(0, found->held);
    /* The example that a finding is explained by should be one that shows the problem. */
    bool better = found->qualifies != f->qualifies ? found->qualifies : found->held > f->worst_held;
    if (!f->worst || better) {
        f->worst = index;
        f->worst_held = found->held;
    }
    f->qualifies |= found->qualifies;
}

static void pass_call(const analysis *a, candidate *at)
{
    const call *c = at->c;
    if (issues_work(c) && c->kind != CALL_COPY)
        at->latest_async = at->index;
    if (issues_work(c) && (c->kind == CALL_LAUNCH || c->kind == CALL_GRAPH_LAUNCH))
        at->latest_kernel = at->index;
    if (c->result != RESULT_NOT_READY)
        at->quiet_since = MAX(at->quiet_since, c->end);
    EACH_OP (op, c)
        at->quiet_since = MAX(at->quiet_since, a->t->ops.items[op].end + a->m->ops[op].children);
}

static bool is_offered(const analysis *a, const rule *r, uint32_t index)
{
    const call *c = &a->t->calls.items[index];
    if (r->correctness)
        return !(c->flags & CALL_LEFT_OUT) || a->t->scope_is_automatic ||
               c->kind == CALL_CAPTURE_END;
    return took_effect(c) && !(c->flags & CALL_LEFT_OUT) && index < a->m->recorded_until;
}

static void apply_rule(analysis *a, const rule *r, bool *claimed)
{
    const trace *t = a->t;
    VECTOR(finding) groups = {0};
    PUSH(groups, (finding){0});
    uint32_t *position = NEW_ARRAY(uint32_t, MAX(a->m->sites.sites.count, t->streams.count));
    candidate at = {.state = r->prepare ? r->prepare(a) : NULL, .quiet_since = NO_TIME};
    EACH_ROW (index, t->calls) {
        at.index = index;
        at.c = &t->calls.items[index];
        at.timed = &a->m->calls[index];
        if (is_offered(a, r, index) && !(r->claims && claimed[index])) {
            uint32_t *group = &position[group_of(a, r, index)];
            const index_list *so_far = &groups.items[*group].calls;
            at.offenders = (uint32_t)so_far->count;
            at.previous = so_far->count ? LAST(*so_far) : 0;
            match found = r->match(a, &at);
            if ((found.offends || found.edits) && !*group) {
                *group = (uint32_t)groups.count;
                PUSH(groups, (finding){.rule = r, .gain = NO_TIME, .joint_gain = NO_TIME});
            }
            if (found.offends || found.edits)
                add_match(&groups.items[*group], index, &found);
        }
        pass_call(a, &at);
    }
    EACH (f, groups) {
        if (!f->qualifies) {
            free(f->edits.items);
            free(f->calls.items);
            continue;
        }
        EACH (index, f->calls)
            claimed[*index] |= r->claims;
        f->held = MIN(f->held, model_span(a->m));
        PUSH(a->findings, *f);
    }
    free(groups.items);
    free(position);
    free(at.state);
}

void collect_findings(analysis *a)
{
    bool *claimed = NEW_ARRAY(bool, a->t->calls.count);
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (has_gpu_times(a->m) || !rules[i]->needs_gpu_times)
            apply_rule(a, rules[i], claimed);
    free(claimed);
}
