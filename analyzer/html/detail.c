/* Which bars a scene shows one by one: each finding's chain, then its surroundings. */
#include "html/scene.h"

#include "common/search.h"
#include "rules/phrases.h"

#include <string.h>

enum { FARTHEST_HELD_CALL = 64, OTHER_OCCURRENCES = 4 };

static uint32_t first_op_of(const trace *t, uint32_t index)
{
    return index && t->calls.items[index].op_count ? t->calls.items[index].first_op : 0;
}

static uint32_t related_as(const finding *f, const char *role)
{
    EACH (other, f->related)
        if (!strcmp(other->role, role))
            return other->call;
    return 0;
}

static uint32_t next_issuing_call(const model *m, uint32_t index)
{
    for (int steps = 0; index && steps < FARTHEST_HELD_CALL; steps++) {
        index = m->calls[index].next;
        if (first_op_of(m->t, index))
            return index;
    }
    return 0;
}

static void add_step(chain *steps, const char *role, uint32_t bar, uint32_t from)
{
    if (bar)
        PUSH(*steps, (chain_step){role, bar, from});
}

chain chain_of(const analysis *a, const finding *f)
{
    const model *m = a->m;
    const trace *t = a->t;
    chain steps = {0};
    uint32_t own = first_op_of(t, f->worst);
    bool blocks = m->calls[f->worst].hold || m->calls[f->worst].facts & FACT_LOADS;
    uint32_t awaited = awaited_op(m, f->worst);
    if (!awaited && related_as(f, "waited-for"))
        awaited = own && m->ops[own].cause ? m->ops[own].cause
                                           : first_op_of(t, related_as(f, "waited-for"));
    uint32_t held = related_as(f, "held-up");
    if (!held && blocks)
        held = next_issuing_call(m, f->worst);
    bool held_on_host = blocks && t->calls.items[held].start >= t->calls.items[f->worst].start;

    add_step(&steps, "waited-for", awaited ? bar_of_op(t, awaited) : related_as(f, "waited-for"),
             0);
    add_step(&steps, "cause", f->worst, blocks || !own ? bar_of_op(t, awaited) : 0);
    add_step(&steps, "its-work", bar_of_op(t, own), f->worst);
    if (own && awaited && !blocks)
        add_step(&steps, "its-work", bar_of_op(t, own), bar_of_op(t, awaited));
    if (held_on_host)
        add_step(&steps, "held-up", held, f->worst);
    add_step(&steps, "held-up", bar_of_op(t, first_op_of(t, held)),
             held_on_host ? held
             : own        ? bar_of_op(t, own)
                          : f->worst);
    EACH (other, f->related) {
        uint32_t op = first_op_of(t, other->call);
        if (strcmp(other->role, "waited-for") != 0 && strcmp(other->role, "held-up") != 0 &&
            (op || f->severity == SEVERITY_ERROR))
            add_step(&steps, other->role, op ? bar_of_op(t, op) : other->call, 0);
    }
    return steps;
}

static void keep(scene *s, uint32_t bar)
{
    s->kept += bar && !s->numbers[bar];
    s->numbers[bar] = bar != 0;
}

/* With the bars that say why it started when it did. */
static void keep_op(scene *s, uint32_t op)
{
    const model *m = s->a->m;
    keep(s, bar_of_op(m->t, op));
    keep(s, m->t->ops.items[op].call);
    keep(s, bar_of_op(m->t, m->ops[op].cause));
    keep(s, m->ops[op].through);
}

static size_t ops_started_before(const model *m, nanos time)
{
    return FIRST_NOT(at, 0, m->by_start.count, m->t->ops.items[m->by_start.items[at]].start < time);
}

/* Spreads out from a call, on the host and on the GPU, until `more` bars have been added. */
static void keep_around(scene *s, uint32_t index, size_t more)
{
    const model *m = s->a->m;
    size_t middle = ops_started_before(m, m->t->calls.items[index].end);
    size_t enough = s->kept + more;
    size_t farthest = MAX(m->t->calls.count, m->by_start.count);
    for (size_t reach = 0; s->kept < enough && reach <= farthest; reach++) {
        if (index + reach < m->t->calls.count)
            keep(s, (uint32_t)(index + reach));
        if (reach < index)
            keep(s, (uint32_t)(index - reach));
        if (middle + reach < m->by_start.count)
            keep_op(s, m->by_start.items[middle + reach]);
        if (reach < middle)
            keep_op(s, m->by_start.items[middle - reach - 1]);
    }
}

/* Those of the featured findings' worst calls first, and then the longest. */
static void keep_ranges(scene *s, size_t most)
{
    const trace *t = s->a->t;
    size_t enough = s->kept + most;
    EACH (index, s->featured) {
        nanos time = t->calls.items[s->a->findings.items[*index].worst].start;
        for (size_t i = 1; i < t->ranges.count && s->kept < enough; i++)
            if (t->ranges.items[i].start <= time && time <= t->ranges.items[i].end)
                keep(s, bar_of_range(t, i));
    }
    for (nanos shortest = MILLISECONDS(10000); shortest; shortest /= 4)
        for (size_t i = 1; i < t->ranges.count && s->kept < enough; i++)
            if (t->ranges.items[i].end - t->ranges.items[i].start >= shortest)
                keep(s, bar_of_range(t, i));
}

static void keep_around_findings(scene *s, size_t most)
{
    const analysis *a = s->a;
    EACH (index, s->featured) {
        const finding *f = &a->findings.items[*index];
        chain steps = chain_of(a, f);
        EACH (step, steps) {
            keep(s, step->bar);
            if (step->bar > a->t->calls.count)
                keep_op(s, step->bar - (uint32_t)a->t->calls.count);
        }
        free(steps.items);
        size_t share = most / 4 / s->featured.count;
        keep_around(s, f->worst, share);
        for (size_t i = 0; f->calls.count && i < OTHER_OCCURRENCES; i++)
            keep_around(s, f->calls.items[f->calls.count * i / OTHER_OCCURRENCES],
                        share / OTHER_OCCURRENCES);
    }
}

void choose_detail(scene *s, size_t most)
{
    const trace *t = s->a->t;
    if (bar_count(t) <= most) {
        EACH_ROW (index, t->calls)
            keep(s, index);
        EACH_ROW (op, t->ops)
            keep(s, bar_of_op(t, op));
        EACH_ROW (range, t->ranges)
            keep(s, bar_of_range(t, range));
    } else {
        keep_ranges(s, most / 8);
        keep_around_findings(s, most);
        keep_around(s,
                    s->featured.count ? s->a->findings.items[s->featured.items[0]].worst
                                      : s->a->m->first_work,
                    most - MIN(most, s->kept));
    }
    uint32_t number = 0;
    for (size_t bar = 0; bar < bar_count(t); bar++)
        s->numbers[bar] = s->numbers[bar] ? ++number : 0;
}
