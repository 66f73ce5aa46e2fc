#include "trace/abridgement.h"

#include "common/search.h"

int64_t counted_calls(const trace *t, const index_list *calls)
{
    int64_t count = 0;
    EACH (index, *calls)
        count += call_weight(t, *index);
    return count;
}

static nanos counted_part(const kept_stretch *s, nanos part)
{
    nanos length = s->time.end - s->time.start;
    if (part == length)
        return s->counted;
    if (s->counted == length || !length)
        return part;
    return (nanos)((double)part / (double)length * (double)s->counted);
}

nanos abridged_time(const abridgement *a, nanos time)
{
    const kept_stretch *all = a->stretches.items;
    size_t begun = FIRST_NOT(at, 0, a->stretches.count, all[at].time.start <= time);
    if (!begun)
        return 0;
    const kept_stretch *s = &all[begun - 1];
    return s->counted_before + counted_part(s, MIN(time, s->time.end) - s->time.start);
}

typedef struct {
    const trace *t;
    nanos (*start_of)(const void *replay, uint32_t op);
    const void *replay;
    time_span span;
    uint32_t next_op;
    nanos reached;
} progress;

/* As with a stretch's recorded time, it is the latest start of the work of earlier calls. */
static nanos reach_call(progress *p, uint32_t index)
{
    const trace *t = p->t;
    if (index == t->calls.count)
        return p->span.end;
    for (; p->next_op < t->calls.items[index].first_op; p->next_op++) {
        nanos start = p->start_of(p->replay, p->next_op);
        p->reached = MAX(p->reached, start);
    }
    return MIN(p->reached, p->span.end);
}

nanos counted_in_replay(const trace *t, time_span span,
                        nanos (*start_of)(const void *replay, uint32_t op), const void *replay)
{
    if (!is_abridged(t))
        return span.end - span.start;
    progress p = {t, start_of, replay, span, 1, span.start};
    nanos total = 0;
    EACH (s, t->abridged.stretches) {
        nanos start = reach_call(&p, s->calls.first);
        total += counted_part(s, reach_call(&p, s->calls.first + s->calls.count) - start);
    }
    return total;
}

uint32_t passage_at(const trace *t, nanos time)
{
    if (!is_abridged(t))
        return 1;
    const passage *all = t->abridged.passages.items;
    size_t begun = FIRST_NOT(at, 0, t->abridged.passages.count, all[at].time.start <= time);
    return begun && time <= all[begun - 1].time.end ? (uint32_t)begun : 0;
}

bool may_be_recorded_in_a_gap(const trace *t, uint32_t event, uint32_t index)
{
    return is_abridged(t) && t->abridged.followed_in[event] &&
           passage_at(t, t->calls.items[index].start) != t->abridged.followed_in[event];
}

void abridgement_free(abridgement *a)
{
    free(a->followed_in);
    free(a->weights);
    free(a->stretches.items);
    free(a->passages.items);
}
