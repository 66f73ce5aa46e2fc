/* Offers every call to each rule, and groups the matches into findings. The rules go side by side,
 * as if no call were claimed; one that matched a call that is, goes again. */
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
        at->quiet_since = MAX(at->quiet_since, a->t->ops.items[op].end + children_of(a->m, op));
}

static bool is_offered(const analysis *a, bool to_correctness, uint32_t index)
{
    const call *c = &a->t->calls.items[index];
    if (to_correctness)
        return !(c->flags & CALL_LEFT_OUT) || a->t->scope_is_automatic ||
               c->kind == CALL_CAPTURE_END;
    return took_effect(c) && !(c->flags & CALL_LEFT_OUT) && index < a->m->recorded_until;
}

typedef struct {
    const rule *rule;
    void *state;
    uint32_t *position; /* by site or stream: its group */
    VECTOR(finding) groups;
} rule_pass;

static void begin_pass(const analysis *a, rule_pass *pass)
{
    const rule *r = pass->rule;
    pass->state = r->prepare ? r->prepare(a) : NULL;
    pass->position = NEW_ARRAY(uint32_t, MAX(a->m->sites.sites.count, a->t->streams.count));
    pass->groups.items = NEW_ARRAY(finding, 1);
    pass->groups.count = pass->groups.capacity = 1;
}

static void offer(const analysis *a, rule_pass *pass, candidate *at)
{
    const rule *r = pass->rule;
    uint32_t *group = &pass->position[group_of(a, r, at->index)];
    const index_list *so_far = &pass->groups.items[*group].calls;
    at->offenders = (uint32_t)so_far->count;
    at->previous = so_far->count ? LAST(*so_far) : 0;
    at->state = pass->state;
    match found = r->match(a, at);
    if (!found.offends && !found.edits)
        return;
    if (!*group) {
        *group = (uint32_t)pass->groups.count;
        PUSH(pass->groups, (finding){.rule = r, .gain = NO_TIME, .joint_gain = NO_TIME});
    }
    add_match(&pass->groups.items[*group], at->index, &found);
}

/* One walk serves several rules, since reading the calls costs more than judging them. */
static void walk_calls(const analysis *a, rule_pass *passes, size_t count, const bool *claimed)
{
    for (size_t i = 0; i < count; i++)
        begin_pass(a, &passes[i]);
    candidate at = {.quiet_since = NO_TIME};
    EACH_ROW (index, a->t->calls) {
        at.index = index;
        at.c = &a->t->calls.items[index];
        at.timed = &a->m->calls[index];
        bool is_free = !claimed || !claimed[index];
        const bool offered[] = {is_free && is_offered(a, false, index),
                                is_free && is_offered(a, true, index)};
        for (size_t i = 0; i < count; i++)
            if (offered[passes[i].rule->correctness])
                offer(a, &passes[i], &at);
        pass_call(a, &at);
    }
    for (size_t i = 0; i < count; i++) {
        free(passes[i].position);
        free(passes[i].state);
    }
}

typedef struct {
    const analysis *a;
    rule_pass passes[COUNT_OF(rules)];
    size_t count, walks;
} collection;

static void walk_with_some_rules(void *shared, size_t walk)
{
    collection *all = shared;
    size_t first = all->count * walk / all->walks;
    walk_calls(all->a, all->passes + first, all->count * (walk + 1) / all->walks - first, NULL);
}

static bool matched_any(const rule_pass *pass, const bool *claimed)
{
    bool any = false;
    EACH (f, pass->groups) {
        EACH (index, f->calls)
            any |= claimed[*index];
        EACH (edit, f->edits)
            any |= claimed[edit->call];
    }
    return any;
}

static void drop_group(finding *f)
{
    free(f->edits.items);
    free(f->calls.items);
}

static void keep_findings(analysis *a, rule_pass *pass, bool *claimed)
{
    if (pass->rule->claims && matched_any(pass, claimed)) {
        EACH (f, pass->groups)
            drop_group(f);
        free(pass->groups.items);
        walk_calls(a, pass, 1, claimed);
    }
    EACH (f, pass->groups) {
        if (!f->qualifies) {
            drop_group(f);
            continue;
        }
        if (pass->rule->claims)
            EACH (index, f->calls)
                claimed[*index] = true;
        f->held = MIN(f->held, model_span(a->m));
        PUSH(a->findings, *f);
    }
    free(pass->groups.items);
}

void collect_findings(analysis *a)
{
    collection all = {.a = a};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (has_gpu_times(a->m) || !rules[i]->needs_gpu_times)
            all.passes[all.count++].rule = rules[i];
    size_t workers = workers_for(a->t->calls.count);
    all.walks = MIN(workers, all.count);
    parallel_for(all.walks, all.walks, walk_with_some_rules, &all);
    bool *claimed = NEW_ARRAY(bool, a->t->calls.count);
    for (size_t i = 0; i < all.count; i++)
        keep_findings(a, &all.passes[i], claimed);
    free(claimed);
}
