/* A stretch can stand for another only if both hold whole steps. So every cut comes straight after
 * the same sort of call, its marker: the rarest one that recurs, which marks the outermost loop. */
#include "trace/long/cuts.h"

enum {
    /* This leaves room for a dozen stretches that stand for others, with their context. */
    STRETCHES_IN_MEMORY = 64,
    /* The context before a stretch must outlast the GPU's queues, which hold a few thousand
     * launches, and let a fix reach its steady state. That after it only shows what comes next. */
    CLOSING_FRACTION = 3,
    OPENING_FRACTION = 6,
    /* Another marker would put a part of a step into a stretch, so it must be clearly rarer. */
    RARER_FACTOR = 2
};

cutter cutter_begin(skim *s)
{
    return (cutter){.s = s, .least_rows = MAX(1, s->most_rows / STRETCHES_IN_MEMORY)};
}

static uint64_t rows_before(const cutter *c, size_t position)
{
    return position ? c->pending.items[position - 1].rows_until - c->rows_cut : 0;
}

static call_run run_of(const cutter *c, size_t first, size_t end)
{
    return (call_run){c->pending.items[first].id, c->pending.items[end - 1].id,
                      rows_before(c, end) - rows_before(c, first)};
}

/* The position after the first such call that has enough rows up to it; or `otherwise`. */
static size_t after_marker(const cutter *c, uint32_t marker, uint64_t rows, size_t otherwise)
{
    for (size_t at = 0; at < otherwise; at++)
        if ((c->pending.items[at].sort == marker || !marker) && rows_before(c, at + 1) >= rows)
            return at + 1;
    return otherwise;
}

static size_t closing_start(const cutter *c, size_t end)
{
    for (size_t at = end - 1; at; at--)
        if ((c->pending.items[at - 1].sort == c->marker || !c->marker) &&
            rows_before(c, end) - rows_before(c, at) >= c->least_rows / CLOSING_FRACTION)
            return at;
    return 0;
}

static void choose_marker(cutter *c)
{
    uint32_t *counts = c->counts.items;
    EACH (each, c->pending)
        counts[each->sort]++;
    uint32_t rarest = 0;
    bool may_stay = false;
    EACH (each, c->pending) {
        if (each->rows_until - c->rows_cut < c->least_rows || counts[each->sort] < 2 ||
            !c->s->sorts.items[each->sort].works)
            continue;
        rarest = !rarest || counts[each->sort] < counts[rarest] ? each->sort : rarest;
        may_stay |= each->sort == c->marker;
    }
    if (!may_stay || counts[c->marker] > counts[rarest] * RARER_FACTOR)
        c->marker = rarest;
    EACH (each, c->pending)
        counts[each->sort] = 0;
}

static void cut(cutter *c, size_t end)
{
    uint32_t previous_marker = c->s->stretches.count ? LAST(c->s->stretches).marker : 0;
    size_t opening = after_marker(c, previous_marker, c->least_rows / OPENING_FRACTION, end);
    stretch made = {.all = run_of(c, 0, end),
                    .opening = run_of(c, 0, opening),
                    .closing = run_of(c, closing_start(c, end), end),
                    .calls = end,
                    .time = {c->pending.items[0].start, c->pending.items[end - 1].start},
                    .last_call = c->pending.items[end - 1].start,
                    .work_end = NO_TIME,
                    .marker = c->marker};
    for (const pending_call *each = c->pending.items; each < c->pending.items + end; each++) {
        made.vocabulary += c->counts.items[each->sort]++ ? 0 : hash_mix(0, each->sort);
        made.profile[IN_CALLS][each->sort % PROFILE_SUMS] += each->duration;
        made.profile[IN_PAUSES][each->sort % PROFILE_SUMS] += each->pause;
        made.untimed[OF_LAUNCHES] += c->s->sorts.items[each->sort].launches;
        made.untimed[OF_COPIES] += c->s->sorts.items[each->sort].copies;
        made.is_novel |= each->is_novel;
        made.is_judged |= each->is_judged;
    }
    for (size_t at = 0; at < end; at++)
        c->counts.items[c->pending.items[at].sort] = 0;
    PUSH(c->s->stretches, made);
    c->rows_cut += made.all.rows;
    DROP_FIRST(c->pending, end);
}

void cutter_add(cutter *c, pending_call added)
{
    while (c->counts.count <= added.sort)
        PUSH(c->counts, 0);
    PUSH(c->pending, added);
    if (added.rows_until - c->rows_cut < 2 * c->least_rows)
        return;
    choose_marker(c);
    cut(c, after_marker(c, c->marker, c->least_rows, c->pending.count));
}

void cutter_end(cutter *c)
{
    if (c->pending.count)
        cut(c, c->pending.count);
    free(c->pending.items);
    free(c->counts.items);
}
