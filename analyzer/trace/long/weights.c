/* Says what each loaded call and stretch stands for. The skim has counted the calls of each sort,
 * so the weights of a sort's loaded calls add up to exactly that. */
#include "trace/long/abridge.h"

#include "common/search.h"
#include "trace/abridgement.h"
#include "trace/limits.h"

#include <math.h>

typedef struct {
    int64_t id, event;
    uint32_t sort;
    uint8_t reason; /* kept_reason */
} loaded_call;

typedef struct {
    trace *t;
    const skim *s;
    VECTOR(loaded_call) calls; /* as in the trace */
} weigher;

typedef struct {
    uint64_t loaded;
    double share, share_passed;
    bool is_in_stretch;
} sort_tally;

/* Of such a call only the site is wanted, so it must neither order nor do anything. */
static void make_inert(call *c)
{
    *c = (call){.start = c->start,
                .end = c->start,
                .result = c->result,
                .thread = c->thread,
                .api = c->api,
                .stack = c->stack,
                .first_op = c->first_op,
                .kind = CALL_OTHER,
                .returned = true};
}

static bool take_call(void *context, sqlite3_value **row)
{
    weigher *w = context;
    skimmed_call c;
    if (!skim_read_call(w->s, row, &c) || w->calls.count == w->t->calls.count)
        return false;
    PUSH(w->calls, (loaded_call){c.id, c.event, (uint32_t)map_get(&w->s->sort_of_key, c.key),
                                 (uint8_t)sqlite3_value_int(row[SKIMMED_COLUMN_COUNT])});
    return true;
}

static index_range calls_of_run(const weigher *w, call_run run)
{
    const loaded_call *all = w->calls.items;
    size_t first = FIRST_NOT(at, 1, w->calls.count, all[at].id < run.first);
    size_t end = FIRST_NOT(at, first, w->calls.count, all[at].id <= run.last);
    return (index_range){(uint32_t)first, (uint32_t)(end - first)};
}

static void place_passages(const weigher *w, const call_run_list *runs, int64_t loop_end)
{
    abridgement *a = &w->t->abridged;
    EACH (run, *runs) {
        passage found = {calls_of_run(w, *run), {INT64_MAX, NO_TIME}};
        for (uint32_t i = 0; i < found.calls.count; i++) {
            nanos start = w->t->calls.items[found.calls.first + i].start;
            found.time = (time_span){MIN(found.time.start, start), MAX(found.time.end, start)};
        }
        a->loop_end = run->first <= loop_end ? a->passages.count : a->loop_end;
        PUSH(a->passages, found);
    }
    a->passages.items[0].time.start = NO_TIME;
    LAST(a->passages).time.end = INT64_MAX;
}

/* Returns a new array, by call: the others that its stretch counts for each of its own, or -1. */
static float *place_stretches(const weigher *w, const choice *c)
{
    abridgement *a = &w->t->abridged;
    float *others = NEW_ARRAY(float, w->calls.count);
    for (size_t index = 0; index < w->calls.count; index++)
        others[index] = -1;
    nanos counted = 0;
    for (size_t i = 0; i < c->s->stretches.count; i++) {
        const stretch *own = &c->s->stretches.items[i];
        if (!c->of[i].is_kept)
            continue;
        kept_stretch kept = {calls_of_run(w, own->all), own->time, counted, c->of[i].time};
        /* The first and the last count only for themselves, and take in all time beyond. */
        kept.time.start = i ? kept.time.start : -2 * TIME_LIMIT;
        kept.time.end = i + 1 < c->s->stretches.count ? kept.time.end : 4 * TIME_LIMIT;
        kept.counted += kept.time.end - kept.time.start - stretch_time(own);
        counted += kept.counted;
        PUSH(a->stretches, kept);
        for (uint32_t at = 0; at < kept.calls.count; at++)
            others[kept.calls.first + at] =
                (float)(c->of[i].calls - own->calls) / (float)own->calls;
    }
    return others;
}

/* A sort that no kept stretch has is not counted, unless it is a failure, which is only listed. */
static bool is_counted(const weigher *w, const float *others, const sort_tally *tallies,
                       uint32_t index)
{
    const loaded_call *own = &w->calls.items[index];
    int32_t result = w->t->calls.items[index].result;
    return others[index] >= 0 ||
           (result && result != RESULT_NOT_READY && !tallies[own->sort].is_in_stretch &&
            own->id == w->s->sorts.items[own->sort].first_id);
}

/* The calls of a sort that are not loaded are dealt out to those that are, by what their stretches
 * count for, or else evenly. */
static void deal_out(const weigher *w, const float *others)
{
    uint32_t *weights = w->t->abridged.weights;
    sort_tally *tallies = NEW_ARRAY(sort_tally, w->s->sorts.count);
    const double least_share = 1e-9;
    EACH_ROW (index, w->calls)
        tallies[w->calls.items[index].sort].is_in_stretch |= others[index] >= 0;
    EACH_ROW (index, w->calls) {
        sort_tally *tally = &tallies[w->calls.items[index].sort];
        weights[index] = is_counted(w, others, tallies, index);
        tally->loaded += weights[index];
        tally->share += weights[index] ? fmax(others[index], least_share) : 0;
    }
    EACH_ROW (index, w->calls) {
        uint32_t sort = w->calls.items[index].sort;
        sort_tally *tally = &tallies[sort];
        if (!weights[index] || !sort)
            continue;
        double missing = (double)(w->s->sorts.items[sort].count - tally->loaded);
        double before = round(missing * (tally->share_passed / tally->share));
        tally->share_passed += fmax(others[index], least_share);
        weights[index] +=
            (uint32_t)(round(missing * (tally->share_passed / tally->share)) - before);
    }
    EACH_ROW (sort, w->s->sorts)
        if (!tallies[sort].loaded && w->s->sorts.items[sort].is_judged)
            w->t->abridged.unlike_calls += w->s->sorts.items[sort].count;
    free(tallies);
}

/* Work that has no call gets what the average call has. */
static void weigh_work_without_call(trace *t)
{
    uint64_t loaded = t->calls.count - 1;
    t->abridged.weights[0] = (uint32_t)((t->abridged.calls + loaded / 2) / loaded);
}

static void mark_context(const weigher *w)
{
    trace *t = w->t;
    uint32_t *followed_in = t->abridged.followed_in = NEW_ARRAY(uint32_t, t->events.count);
    EACH_ROW (index, w->calls) {
        call *c = &t->calls.items[index];
        if (w->calls.items[index].reason == KEPT_AS_SITE)
            make_inert(c);
        if (c->event && !followed_in[c->event] &&
            skim_saw_record(w->s, w->calls.items[index].event))
            followed_in[c->event] = c->kind == CALL_EVENT_CREATE ? passage_at(t, c->start) : 1;
    }
}

char *weigh_calls(trace *t, const choice *c, const call_run_list *passages)
{
    const skim *s = c->s;
    weigher w = {.t = t, .s = s};
    PUSH(w.calls, (loaded_call){0});
    char *problem =
        read_rows(s->database, SKIMMED_COLUMNS ", reason", KEPT_ROWS("call_log"), take_call, &w);
    if (!problem) {
        t->abridged = (abridgement){.weights = NEW_ARRAY(uint32_t, t->calls.count),
                                    .calls = s->calls,
                                    .kernels = s->kernels,
                                    .copies = s->copies,
                                    .matching_ranges = s->ranges.count,
                                    .unkept_faults = c->unkept_faults};
        place_passages(&w, passages, s->stretches.items[c->loop_end].all.first);
        float *others = place_stretches(&w, c);
        deal_out(&w, others);
        free(others);
        weigh_work_without_call(t);
        mark_context(&w);
    }
    free(w.calls.items);
    return problem;
}
