/* Laps from the NVTX ranges of one name. Numbers in a name are ignored, as in "step 17". */
#include "trace/laps.h"

#include "common/map.h"
#include "common/search.h"
#include "trace/abridgement.h"

#include <ctype.h>

enum {
    /* A step's range holds nearly all calls from its first use to its last. The range of one phase,
     * such as the backward pass, holds up to two thirds. */
    LEAST_COVER_PERCENT = 75,
    /* Ranges that hold less of the main loop mark some other loop. */
    LEAST_LOOP_PERCENT = 50,
    /* An outer range that is used this often is a step, even if ranges inside it repeat too... */
    OFTEN = 10,
    /* ...unless it holds more laps than a step has chunks or small batches. */
    MOST_INNER_LAPS = 16,
    /* More ranges than this in one lap of the calls are layers, and not small batches. */
    MOST_RANGES_IN_LAP = 8,
    /* A library puts a range around each of its functions, which have a few kernels at most. */
    MOST_LIBRARY_BEATS = 4,
    /* Two counts of laps agree within this, since a warm-up may be in only one of them. */
    AGREEING_PERCENT = 150
};

/* The ranges of one name that hold beats, without those that lie inside another. */
typedef struct {
    VECTOR(time_span) spans;
    index_list starts; /* calls */
    uint32_t end;
    size_t beats;     /* inside them */
    size_t with_gaps; /* of an abridged trace; if most have one, they are longer than steps */
} series;

typedef VECTOR(series) series_list;

static uint64_t hash_without_digits(const char *name)
{
    uint64_t hash = 0;
    for (; name && *name; name++)
        hash = isdigit((unsigned char)*name) ? hash : hash_mix(hash, (unsigned char)*name);
    return hash;
}

static series_list group_by_name(const trace *t)
{
    series_list all = {0};
    map known = {0};
    uint32_t *of_name = NEW_ARRAY(uint32_t, t->range_names.count);
    for (size_t name = 0; name < t->range_names.count; name++) {
        uint64_t key = hash_without_digits(t->range_names.items[name]);
        if (!map_get(&known, key)) {
            PUSH(all, (series){0});
            map_put(&known, key, all.count);
        }
        of_name[name] = (uint32_t)map_get(&known, key) - 1;
    }
    for (uint32_t index = 1; all.items && index < t->ranges.count; index++) {
        const nvtx_range *r = &t->ranges.items[index];
        PUSH(all.items[of_name[r->name]].spans, (time_span){r->start, r->end});
    }
    free(of_name);
    map_free(&known);
    return all;
}

static uint32_t first_call_from(const trace *t, nanos time)
{
    return (uint32_t)FIRST_NOT(at, 1, t->calls.count, t->calls.items[at].start < time);
}

static void place_series(series *s, const trace *t, const beat_list *beats)
{
    SORT(s->spans, by_span_start);
    EACH (span, s->spans) {
        uint32_t first = first_call_from(t, span->start);
        uint32_t end = first_call_from(t, span->end);
        if (first < s->end || beat_at(beats, end) <= beat_at(beats, first))
            continue;
        PUSH(s->starts, first);
        s->end = end;
        s->with_gaps += has_gap_between(t, first, end - 1);
        s->beats += beat_at(beats, end) - beat_at(beats, first);
    }
}

static bool covers_the_work(const series *s, const beat_list *beats, const index_list *by_calls)
{
    if (s->starts.count < FEWEST_LAPS || s->with_gaps * 2 > s->starts.count)
        return false;
    size_t first = beat_at(beats, s->starts.items[0]);
    size_t end = beat_at(beats, s->end);
    size_t loop_first = by_calls->count ? beat_at(beats, by_calls->items[0]) : 0;
    size_t loop_end = by_calls->count ? beat_at(beats, LAST(*by_calls)) : beats->count;
    int64_t shared = (int64_t)MIN(end, loop_end) - (int64_t)MAX(first, loop_first);
    return s->beats * 100 >= (end - first) * LEAST_COVER_PERCENT &&
           shared * 100 >= (int64_t)(loop_end - loop_first) * LEAST_LOOP_PERCENT;
}

static bool clearly_more(size_t laps, size_t others)
{
    return laps * 100 > others * AGREEING_PERCENT;
}

static bool is_part_of_a_lap(const series *s, size_t call_laps)
{
    bool small = s->beats <= s->starts.count * MOST_LIBRARY_BEATS;
    return call_laps && clearly_more(s->starts.count, call_laps) &&
           (small || s->starts.count > call_laps * MOST_RANGES_IN_LAP);
}

static bool is_epoch_of(const series *outer, const series *inner, size_t call_laps)
{
    size_t laps = inner->starts.count;
    bool calls_agree = !clearly_more(laps, call_laps) && !clearly_more(call_laps, laps);
    return calls_agree && clearly_more(laps, outer->starts.count) &&
           (outer->starts.count < OFTEN || laps > outer->starts.count * MOST_INNER_LAPS);
}

static int outermost_first(const void *left, const void *right)
{
    const series *a = left;
    const series *b = right;
    int order = COMPARE(a->starts.count, b->starts.count);
    return order ? order : COMPARE(b->beats, a->beats);
}

index_list laps_from_ranges(const trace *t, const beat_list *beats, const index_list *by_calls)
{
    size_t call_laps = by_calls->count ? by_calls->count - 1 : 0;
    series_list all = group_by_name(t);
    EACH (s, all)
        place_series(s, t, beats);
    SORT(all, outermost_first);
    series *step = NULL;
    EACH (s, all)
        if (covers_the_work(s, beats, by_calls) && !is_part_of_a_lap(s, call_laps) &&
            (!step || is_epoch_of(step, s, call_laps)))
            step = s;
    index_list laps = {0};
    if (step) {
        laps = step->starts;
        step->starts = (index_list){0};
        PUSH(laps, step->end);
    }
    EACH (s, all) {
        free(s->spans.items);
        free(s->starts.items);
    }
    free(all.items);
    return laps;
}
