/* The bars that tell a finding's story at one of its calls. */
#include "formats/html/scene.h"

#include "rules/phrases.h"

static uint32_t first_op_of(const trace *t, uint32_t index)
{
    return index && t->calls.items[index].op_count ? t->calls.items[index].first_op : 0;
}

static uint32_t next_issuing_call(const model *m, uint32_t index)
{
    for (int steps = 0; index && steps < LONGEST_SEARCH; steps++) {
        index = next_call(m, index);
        if (first_op_of(m->t, index))
            return index;
    }
    return 0;
}

/* The call whose work was the first that this operation released; or 0. */
static uint32_t call_released_by(const model *m, uint32_t op)
{
    const index_list *ops = &m->gpu.by_start;
    size_t first = ops_started_before(m, m->t->ops.items[op].start);
    for (size_t at = first; op && at < MIN(ops->count, first + LONGEST_SEARCH); at++)
        if (m->timing.ops[ops->items[at]].cause == op)
            return m->t->ops.items[ops->items[at]].call;
    return 0;
}

static void add_link(chain *links, site_role role, uint32_t bar, uint32_t from)
{
    if (bar)
        PUSH(*links, (chain_link){role, bar, from});
}

static void add_call_and_work(chain *links, const trace *t, site_role role, uint32_t index)
{
    add_link(links, role, index, 0);
    add_link(links, ROLE_ITS_WORK, bar_of_op(t, first_op_of(t, index)), index);
}

/* A rule names the related calls of its example only. For another call the model supplies them. */
static void add_waits(chain *links, const model *m, const finding_result *f, uint32_t index)
{
    const trace *t = m->t;
    bool is_example = index == finding_cause(f)->call;
    const site_result *waited_for = finding_site(f, ROLE_WAITED_FOR);
    const site_result *held_up = finding_site(f, ROLE_HELD_UP);
    uint32_t own = first_op_of(t, index);
    bool blocks = hold_of(m, index) || m->holds.calls[index].loads;
    uint32_t named = is_example && waited_for ? waited_for->call : 0;
    uint32_t awaited = awaited_op(m, index);
    if (!awaited && waited_for)
        awaited =
            own && m->timing.ops[own].cause ? m->timing.ops[own].cause : first_op_of(t, named);
    uint32_t held = is_example && held_up ? held_up->call
                    : blocks              ? next_issuing_call(m, index)
                    : held_up             ? call_released_by(m, own)
                                          : 0;
    bool held_on_host = blocks && t->calls.items[held].start >= t->calls.items[index].start;

    add_link(links, ROLE_WAITED_FOR, awaited ? bar_of_op(t, awaited) : named, 0);
    add_link(links, ROLE_CAUSE, index, blocks || !own ? bar_of_op(t, awaited) : 0);
    add_link(links, ROLE_ITS_WORK, bar_of_op(t, own), index);
    if (own && awaited && !blocks)
        add_link(links, ROLE_ITS_WORK, bar_of_op(t, own), bar_of_op(t, awaited));
    if (held_on_host)
        add_link(links, ROLE_HELD_UP, held, index);
    add_link(links, ROLE_HELD_UP, bar_of_op(t, first_op_of(t, held)),
             held_on_host ? held
             : own        ? bar_of_op(t, own)
                          : index);
}

/* An allocation or a stream's creation would stretch the chain back to the start of the run. */
static void add_other_sites(chain *links, const trace *t, const finding_result *f)
{
    EACH (other, f->sites) {
        if (other->role == ROLE_OTHER || other->role == ROLE_RELEASE)
            add_call_and_work(links, t, other->role, other->call);
        else if (other->role == ROLE_HOST_ACCESS)
            add_link(links, other->role, other->call, 0);
        else if (other->role == ROLE_INDEPENDENT || other->role == ROLE_BLOCKER)
            add_link(links, other->role, bar_of_op(t, first_op_of(t, other->call)), 0);
    }
}

chain scene_chain(const model *m, const finding_result *f, uint32_t index)
{
    chain links = {0};
    if (!index)
        return links;
    if (blames_pauses(f)) {
        add_link(&links, ROLE_BEFORE_PAUSE, previous_call(m, index), 0);
        add_call_and_work(&links, m->t, ROLE_CAUSE, index);
        return links;
    }
    if (finding_is_about_results(f) && !finding_site(f, ROLE_WAITED_FOR))
        add_call_and_work(&links, m->t, ROLE_CAUSE, index);
    else
        add_waits(&links, m, f, index);
    if (index == finding_cause(f)->call)
        add_other_sites(&links, m->t, f);
    return links;
}

nanos moment_of_call(const model *m, const finding_result *f, uint32_t index)
{
    const call *c = &m->t->calls.items[index];
    if (blames_pauses(f))
        return c->start - m->timing.calls[index].gap / 2;
    return c->op_count ? m->t->ops.items[c->first_op].start : c->start + (c->end - c->start) / 2;
}

uint32_t scene_typical_call(const scene *s, const finding_result *f)
{
    const model *m = s->m;
    if (!s->steps.listed.count || finding_is_about_results(f))
        return 0;
    time_span step = m->t->step_times.items[s->steps.typical];
    bool of_pauses = blames_pauses(f);
    uint32_t costliest = 0;
    nanos most = -1;
    EACH (index, *live_process_calls(s->live, f)) {
        const call *c = &m->t->calls.items[*index];
        const call_timing *timed = &m->timing.calls[*index];
        uint32_t own = first_op_of(m->t, *index);
        nanos when = moment_of_call(m, f, *index);
        nanos cost = of_pauses ? timed->gap : c->end - c->start + m->timing.ops[own].delay;
        bool is_alike = f->grouping == BY_SITE ||
                        m->sites.of_call[*index] == m->sites.of_call[finding_cause(f)->call];
        if (is_alike && when >= step.start && when < step.end && cost > most) {
            costliest = *index;
            most = cost;
        }
    }
    return costliest;
}
