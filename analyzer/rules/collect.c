/* Offers every call to each rule, and groups the matches into findings. The rules first run in
 * parallel, as if no call were claimed. A rule that matched a call which an earlier rule claims
 * then runs again without those calls. */
#include "rules/catalog.h"
#include "rules/remedies.h"
#include "rules/set_up.h"

/* A finding while calls are still being added to it. */
typedef struct {
    finding found;
    uint64_t counted, spared; /* of its calls in the whole run */
    bool qualifies;
} draft;

static uint32_t group_of(const survey *run, const rule *r, uint32_t index)
{
    if (r->grouping == BY_SITE && r->purpose == RULE_SAVES_TIME)
        return origin_of_call(&run->m->sites, run->t, index);
    return r->grouping == BY_SITE     ? run->m->sites.of_call[index]
           : r->grouping == BY_STREAM ? run->t->calls.items[index].stream
                                      : 0;
}

/* A call that is only context gets the fix too, so that the calls after it meet its steady state.
 */
static void add_match(draft *d, uint32_t index, uint32_t weight, const match *found)
{
    finding *f = &d->found;
    if (found->edits)
        PUSH(f->edits, (call_edit){index, found->edits});
    for (size_t i = 0; i < COUNT_OF(found->also_edits); i++)
        if (found->also_edits[i].call)
            PUSH(f->edits, found->also_edits[i]);
    if (!found->offends || (!weight && f->rule->purpose == RULE_FINDS_FAULT))
        return;
    PUSH(f->calls, index);
    if (!weight)
        return;
    d->counted += weight;
    d->spared += found->is_spared ? weight : 0;
    f->held += f->rule->purpose == RULE_FINDS_FAULT ? 0 : MAX(0, found->held) * weight;
    /* The example that a finding is explained by should be one that shows the problem. */
    bool better =
        found->qualifies != d->qualifies ? found->qualifies : found->held > f->example_held;
    if (!f->example || better) {
        f->costliest = f->example = index;
        f->example_held = found->held;
    }
    d->qualifies |= found->qualifies;
}

static void pass_call(const survey *run, candidate *at)
{
    const call *c = at->c;
    if (issues_work(c) && c->kind != CALL_COPY)
        at->latest_async = at->index;
    if (launches_kernels(c))
        at->latest_kernel = at->index;
    if (c->result != RESULT_NOT_READY)
        at->quiet_since = MAX(at->quiet_since, c->end);
    EACH_OP (op, c)
        at->quiet_since = MAX(at->quiet_since, end_with_children(run->m, op));
}

static bool is_offered(const survey *run, bool to_correctness, uint32_t index)
{
    const call *c = &run->t->calls.items[index];
    if (to_correctness && !passage_at(run->t, c->start))
        return false;
    if (to_correctness)
        return !(c->flags & CALL_LEFT_OUT) || run->t->scope_is_automatic ||
               c->kind == CALL_CAPTURE_END;
    return took_effect(c) && !(c->flags & CALL_LEFT_OUT) && index < run->m->gpu.recorded_until;
}

typedef struct {
    const rule *rule;
    void *state;
    uint32_t *position; /* by origin, site or stream: its group */
    VECTOR(draft) groups;
} rule_pass;

static void begin_pass(const survey *run, rule_pass *pass)
{
    const rule *r = pass->rule;
    pass->state = r->prepare ? r->prepare(run) : NULL;
    pass->position = NEW_ARRAY(uint32_t, MAX(run->m->sites.origin_count, run->t->streams.count));
    pass->groups.items = NEW_ARRAY(draft, 1);
    pass->groups.count = pass->groups.capacity = 1;
}

static void offer(const survey *run, rule_pass *pass, candidate *at)
{
    const rule *r = pass->rule;
    uint32_t *group = &pass->position[group_of(run, r, at->index)];
    const index_list *so_far = &pass->groups.items[*group].found.calls;
    at->spared = pass->groups.items[*group].spared;
    uint32_t weight = call_weight(run->t, at->index);
    at->nth = pass->groups.items[*group].counted + weight;
    at->previous = so_far->count ? LAST(*so_far) : 0;
    at->state = pass->state;
    match found = r->match(run, at);
    if (!found.offends && !found.edits)
        return;
    if (!*group) {
        *group = (uint32_t)pass->groups.count;
        PUSH(pass->groups, (draft){.found = {.rule = r}});
    }
    add_match(&pass->groups.items[*group], at->index, weight, &found);
}

/* One walk serves several rules, since reading the calls costs more than judging them. */
static void walk_calls(const survey *run, rule_pass *passes, size_t count, const bool *claimed)
{
    for (size_t i = 0; i < count; i++)
        begin_pass(run, &passes[i]);
    candidate at = {.quiet_since = NO_TIME};
    EACH_ROW (index, run->t->calls) {
        at.index = index;
        at.c = &run->t->calls.items[index];
        at.hold = run->m->holds.calls[index];
        at.timed = &run->m->timing.calls[index];
        bool is_free = !claimed || !claimed[index];
        const bool offered[] = {is_free && is_offered(run, false, index),
                                is_free && is_offered(run, true, index)};
        for (size_t i = 0; i < count; i++)
            if (offered[passes[i].rule->purpose == RULE_FINDS_FAULT])
                offer(run, &passes[i], &at);
        pass_call(run, &at);
    }
    for (size_t i = 0; i < count; i++) {
        free(passes[i].position);
        free(passes[i].state);
    }
}

typedef struct {
    const survey *run;
    rule_pass *passes;
    size_t count, walks;
} collection;

static void walk_with_some_rules(void *shared, size_t walk)
{
    collection *all = shared;
    size_t first = all->count * walk / all->walks;
    walk_calls(all->run, all->passes + first, all->count * (walk + 1) / all->walks - first, NULL);
}

static bool matched_any(const rule_pass *pass, const bool *claimed)
{
    bool any = false;
    EACH (d, pass->groups) {
        EACH (index, d->found.calls)
            any |= claimed[*index];
        EACH (edit, d->found.edits)
            any |= claimed[edit->call];
    }
    return any;
}

static void drop_draft(draft *d)
{
    free(d->found.edits.items);
    free(d->found.calls.items);
    free(d->found.blocked_by.items);
}

static void complete_finding(const survey *run, finding *f)
{
    const rule *r = f->rule;
    f->held = MIN(f->held, model_span(run->m));
    f->confidence = r->confidence;
    f->one_off = NO_TIME;
    f->baseline_format = MAX(1, r->baseline_format);
    f->remedy = r->purpose == RULE_SAVES_TIME ? REMEDY_REPLAYED
                : r->purpose == RULE_EXPLAINS ? REMEDY_NONE
                                              : REMEDY_UNMEASURED;
    f->fault = r->purpose == RULE_FINDS_FAULT && !r->decide ? FAULT_LIKELY : FAULT_UNLIKELY;
    EACH (index, f->calls) {
        const call *c = &run->t->calls.items[*index];
        f->bytes += r->counts_bytes && kind_has(c->kind, KIND_COPIES)
                        ? bytes_of_call(run->t, c) * call_weight(run->t, *index)
                        : 0;
    }
    if (r->decide)
        r->decide(run, f);
    if (r->purpose == RULE_SAVES_TIME && !f->excuse && is_set_up(run, f))
        f->excuse = "this happens once, outside the main loop";
    f->outside_timing = r->purpose == RULE_SAVES_TIME && is_outside_timing(run, f);
    if (f->excuse) {
        f->remedy = REMEDY_UNMEASURED;
        f->one_off = NO_TIME;
    }
}

static void keep_findings(finding_list *findings, const survey *run, rule_pass *pass, bool *claimed)
{
    if (pass->rule->claims && matched_any(pass, claimed)) {
        EACH (d, pass->groups)
            drop_draft(d);
        free(pass->groups.items);
        walk_calls(run, pass, 1, claimed);
    }
    uint32_t *variants = NEW_ARRAY(uint32_t, run->m->sites.sites.count);
    EACH (d, pass->groups) {
        if (d->qualifies)
            complete_finding(run, &d->found);
        if (!d->qualifies || d->found.dismissed) {
            drop_draft(d);
            continue;
        }
        if (pass->rule->claims)
            EACH (index, d->found.calls)
                claimed[*index] = true;
        if (pass->rule->grouping == BY_SITE)
            d->found.variant = variants[run->m->sites.of_call[d->found.calls.items[0]]]++;
        PUSH(*findings, d->found);
    }
    free(variants);
    free(pass->groups.items);
}

finding_list collect_findings(const survey *run)
{
    collection all = {.run = run, .passes = NEW_ARRAY(rule_pass, rule_count)};
    for (size_t i = 0; i < rule_count; i++)
        if (rule_catalog[i]->match && (has_gpu_times(run->m) || !rule_catalog[i]->needs_gpu_times))
            all.passes[all.count++].rule = rule_catalog[i];
    size_t workers = workers_for(run->t->calls.count);
    all.walks = MIN(workers, all.count);
    parallel_for(all.walks, all.walks, walk_with_some_rules, &all);
    finding_list findings = {0};
    bool *claimed = NEW_ARRAY(bool, run->t->calls.count);
    for (size_t i = 0; i < all.count; i++)
        keep_findings(&findings, run, &all.passes[i], claimed);
    free(claimed);
    free(all.passes);
    join_findings_with_one_remedy(run, &findings);
    return findings;
}
