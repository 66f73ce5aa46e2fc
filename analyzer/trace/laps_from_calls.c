/* Laps differ, so this does not look for a sequence that repeats. It looks for a marker: one call,
 * known by its stack, API and kernel, that comes back at even distances. Markers that come back
 * equally often form a level, such as a layer, a step or an epoch. The search starts at the
 * innermost level that fills much of the loop's time, and moves outwards while the next level does
 * real work of its own, or is a short and fixed row of the inner laps. */
#include "trace/laps.h"

#include "common/search.h"
#include "trace/abridgement.h"

enum {
    /* This many laps give a marker's median well enough, and keep the search linear. */
    MOST_SAMPLED_LAPS = 101,
    /* A lap is even if it has within this factor of the median's beats, which allows for loops
     * that depend on the data. */
    EVEN_FACTOR = 2,
    /* A call that is made twice in a row in each lap has half of its distances even, so a marker
     * needs clearly more. */
    LEAST_EVEN_PERCENT = 65,
    /* Training steps still fill this much of an epoch that has a long validation phase. */
    LEAST_FILL_PERCENT = 40,
    /* An outer lap holds two inner ones at least, so laps closer in length are of one level. */
    OUTER_LENGTH_PERCENT = 150,
    /* A model's head or an optimizer adds this much to one inner lap; logging adds less. */
    LEAST_OWN_PERCENT = 10,
    /* One small kernel is what it takes to log a norm or a mean. */
    FEWEST_OWN_KERNELS = 2,
    /* Models have up to about this many layers, so a lap with more inner ones is an epoch. */
    MOST_INNER_LAPS = 128,
    /* A lap that stands alone is a step, unless so few make an outer lap that they are chunks of
     * it, or accumulate its gradients. */
    MOST_CHUNKS = 8,
    /* An outer loop with this many laps is not a handful of epochs or of trials. */
    MANY_LAPS = 10,
    /* Programs log or check every fifth step at the most, so a shorter row of laps is one step. */
    MOST_UNLOGGED_LAPS = 4,
    /* A count that is written in the program holds in all laps but the warm-up and an epoch's last.
     */
    LEAST_FIXED_PERCENT = 80,
    /* An inner loop that spans fewer of the laps belongs to the warm-up, as a tuner's does. */
    LEAST_SPANNED_PERCENT = 33
};

/* About what a launch costs the host. It gives weight to kernels that are short or have no times.
 */
#define LAUNCH_WEIGHT MICROSECONDS(5)

typedef struct {
    index_range positions; /* in search.positions */
    uint64_t counted;      /* its calls in the whole run */
    nanos gpu_time;        /* of all its calls */
    bool launches, works, uploads, downloads;
    /* These are set for a marker. */
    int64_t lap_beats; /* the median */
    nanos filled;      /* the time of its laps, each counted up to the median */
    double weight;     /* its claim to mark the main loop */
} repeated_call;

typedef struct {
    const trace *t;
    const beat_list *beats;
    VECTOR(repeated_call) repeated;
    uint32_t *of_beat;   /* indexes of `repeated` */
    uint32_t *positions; /* of the beats, grouped by that */
    /* The sums over the beats before each position. */
    nanos *gpu_time_before, *kernel_time_before;
    uint32_t *launches_before, *loads_before;
} search;

static const uint32_t *positions_of(const search *s, const repeated_call *r)
{
    return s->positions + r->positions.first;
}

static uint32_t first_position(const search *s, const repeated_call *r)
{
    return positions_of(s, r)[0];
}

static uint32_t last_position(const search *s, const repeated_call *r)
{
    return positions_of(s, r)[r->positions.count - 1];
}

/* The number of its calls before a position. */
static size_t count_before(const search *s, const repeated_call *r, uint32_t position)
{
    return FIRST_NOT(at, 0, r->positions.count, positions_of(s, r)[at] < position);
}

/* A fixed stride could fall in step with an outer loop. */
static const uint32_t *sampled_lap(const search *s, const repeated_call *r, size_t sample)
{
    size_t laps = r->positions.count - 1;
    return positions_of(s, r) +
           (laps <= MOST_SAMPLED_LAPS ? sample : hash_mix(laps, sample) % laps);
}

static bool has_gap(const search *s, const uint32_t *lap)
{
    return has_gap_between(s->t, s->beats->items[lap[0]].call, s->beats->items[lap[1]].call);
}

static void count_beats(search *s)
{
    map known = {0};
    for (size_t at = 0; at < s->beats->count; at++) {
        const call *c = &s->t->calls.items[s->beats->items[at].call];
        uint64_t number = map_get(&known, identity_of(c));
        if (!number || number > s->repeated.count) {
            PUSH(s->repeated, (repeated_call){.launches = kind_has(c->kind, KIND_RUNS_KERNELS),
                                              .works = issues_work(c)});
            number = s->repeated.count;
            map_put(&known, identity_of(c), number);
        }
        repeated_call *r = &s->repeated.items[number - 1];
        nanos gpu_time = 0;
        EACH_OP (op, c) {
            gpu_time += s->t->ops.items[op].end - s->t->ops.items[op].start;
            r->uploads |= s->t->ops.items[op].kind == OP_UPLOAD;
            r->downloads |= s->t->ops.items[op].kind == OP_DOWNLOAD;
        }
        r->gpu_time += gpu_time;
        r->positions.count++;
        r->counted += call_weight(s->t, s->beats->items[at].call);
        s->of_beat[at] = (uint32_t)number - 1;
        s->gpu_time_before[at + 1] = s->gpu_time_before[at] + gpu_time;
        s->launches_before[at + 1] = s->launches_before[at] + r->launches;
        s->kernel_time_before[at + 1] = s->kernel_time_before[at] + (r->launches ? gpu_time : 0);
        s->loads_before[at + 1] = s->loads_before[at] + s->beats->items[at].follows_load;
    }
    map_free(&known);
}

static void group_positions(search *s)
{
    uint32_t next = 0;
    EACH (r, s->repeated) {
        uint32_t count = r->positions.count;
        r->positions = (index_range){next, 0};
        next += count;
    }
    for (uint32_t at = 0; at < s->beats->count; at++) {
        index_range *group = &s->repeated.items[s->of_beat[at]].positions;
        s->positions[group->first + group->count++] = at;
    }
}

/* A tuner loads code all along its loop, and a main loop soon stops doing so. */
static uint32_t most_laps_without_loads(const search *s, const repeated_call *r)
{
    const uint32_t *marks = positions_of(s, r);
    uint32_t most = 1;
    for (uint32_t lap = 1, row = 1; lap < r->positions.count; lap++) {
        row = s->loads_before[marks[lap] + 1] > s->loads_before[marks[lap - 1] + 1] ? 1 : row + 1;
        most = MAX(most, row);
    }
    return most;
}

static void measure_marker(const search *s, repeated_call *r)
{
    if (r->positions.count < FEWEST_LAPS)
        return;
    size_t sampled = 0;
    int64_t lengths[MOST_SAMPLED_LAPS];
    nanos times[MOST_SAMPLED_LAPS];
    nanos work[MOST_SAMPLED_LAPS];
    for (size_t nth = 0; nth < MIN(r->positions.count - 1, MOST_SAMPLED_LAPS); nth++) {
        const uint32_t *lap = sampled_lap(s, r, nth);
        if (has_gap(s, lap))
            continue;
        size_t i = sampled++;
        lengths[i] = lap[1] - lap[0];
        times[i] = s->beats->items[lap[1]].reached - s->beats->items[lap[0]].reached;
        work[i] = s->kernel_time_before[lap[1]] - s->kernel_time_before[lap[0]] +
                  LAUNCH_WEIGHT * (1 + s->launches_before[lap[1]] - s->launches_before[lap[0]]);
    }
    if (sampled + 1 < FEWEST_LAPS)
        return;
    int64_t length = median_of(lengths, sampled);
    nanos time = median_of(times, sampled);
    size_t even = 0;
    double filled = 0;
    for (size_t i = 0; i < sampled; i++) {
        even += lengths[i] <= length * EVEN_FACTOR && length <= lengths[i] * EVEN_FACTOR;
        filled += (double)MIN(times[i], time);
    }
    if (even * 100 < sampled * LEAST_EVEN_PERCENT)
        return;
    r->lap_beats = length;
    r->filled = (nanos)(filled / (double)sampled * (double)r->counted);
    /* Time alone would favour a slow loop of set-up, and kernels alone a burst of them. */
    double steady = most_laps_without_loads(s, r) * ((double)r->counted / r->positions.count);
    r->weight = (filled / (double)sampled * steady) * ((double)median_of(work, sampled) * steady);
}

static bool has_kernels(const search *s, const repeated_call *r)
{
    return s->launches_before[last_position(s, r)] > s->launches_before[first_position(s, r)];
}

static bool is_large_share(const nanos *before, size_t first, size_t end, size_t count)
{
    return (double)(before[end] - before[first]) * 100 > (double)before[count] * LEAST_MAIN_PERCENT;
}

static bool may_be_main(const search *s, const repeated_call *r)
{
    size_t count = s->beats->count;
    size_t first = first_position(s, r);
    size_t end = MIN(last_position(s, r) + (size_t)r->lap_beats, count);
    return (end - first) * 100 >= count * LEAST_MAIN_PERCENT ||
           is_large_share(s->gpu_time_before, first, end, count) ||
           is_large_share(s->kernel_time_before, first, end, count);
}

/* A loop without kernels, such as the upload of a model's weights, wins only if all are such. */
static bool outweighs(const search *s, const repeated_call *r, const repeated_call *other)
{
    if (has_kernels(s, r) != has_kernels(s, other))
        return has_kernels(s, r);
    if (may_be_main(s, r) != may_be_main(s, other))
        return may_be_main(s, r);
    return r->weight > other->weight;
}

static const repeated_call *heaviest_loop(const search *s)
{
    const repeated_call *best = NULL;
    EACH (r, s->repeated)
        if (r->filled && (!best || outweighs(s, r, best)))
            best = r;
    return best;
}

typedef struct {
    const repeated_call *marker; /* the earliest */
    double filled;               /* the sum over its markers */
    int64_t kernels;             /* that it launches itself in one lap */
    nanos gpu_time;              /* of those */
    bool works, uploads, downloads;
    bool hands_over; /* two threads launch its kernels, as in a forward and a backward pass */
} level;

typedef VECTOR(repeated_call) marker_list;

static int by_count_then_position(const void *left, const void *right)
{
    const repeated_call *a = left;
    const repeated_call *b = right;
    return a->counted != b->counted ? COMPARE(b->counted, a->counted)
                                    : COMPARE(a->positions.first, b->positions.first);
}

static bool spans(const search *s, const repeated_call *r, const repeated_call *other)
{
    size_t spanned = count_before(s, other, last_position(s, r) + 1) -
                     count_before(s, other, first_position(s, r));
    return spanned * 100 >= (size_t)other->positions.count * LEAST_SPANNED_PERCENT;
}

/* The markers of the same loop, innermost first. */
static marker_list markers_around(const search *s, const repeated_call *heaviest)
{
    marker_list markers = {0};
    EACH (r, s->repeated)
        if ((double)r->filled * 100 >= (double)heaviest->filled * LEAST_FILL_PERCENT &&
            spans(s, r, heaviest))
            PUSH(markers, *r);
    SORT(markers, by_count_then_position);
    return markers;
}

static uint32_t thread_of(const search *s, const repeated_call *r)
{
    return s->t->calls.items[s->beats->items[last_position(s, r)].call].thread;
}

/* Moves `at` past the level's markers. */
static level read_level(const search *s, const marker_list *markers, size_t *at)
{
    level found = {.marker = &markers->items[*at]};
    uint32_t launcher = 0;
    for (; *at < markers->count && markers->items[*at].counted == found.marker->counted; ++*at) {
        const repeated_call *r = &markers->items[*at];
        found.filled += (double)r->filled;
        found.kernels += r->launches;
        found.gpu_time += r->launches ? r->gpu_time / r->positions.count : 0;
        found.uploads |= r->uploads;
        found.hands_over |= r->launches && launcher && thread_of(s, r) != launcher;
        launcher = r->launches ? thread_of(s, r) : launcher;
        found.works |= r->works;
        found.downloads |= r->downloads;
    }
    return found;
}

/* How many inner laps each outer one holds, or 0 if that varies. */
static size_t fixed_inner_laps(const search *s, const repeated_call *outer,
                               const repeated_call *inner)
{
    size_t sampled = 0;
    int64_t counts[MOST_SAMPLED_LAPS];
    for (size_t i = 0; i < MIN(outer->positions.count - 1, MOST_SAMPLED_LAPS); i++) {
        const uint32_t *lap = sampled_lap(s, outer, i);
        if (!has_gap(s, lap))
            counts[sampled++] =
                (int64_t)(count_before(s, inner, lap[1]) - count_before(s, inner, lap[0]));
    }
    int64_t usual = median_of(counts, sampled);
    size_t same = 0;
    for (size_t i = 0; i < sampled; i++)
        same += counts[i] == usual;
    return same * 100 >= sampled * LEAST_FIXED_PERCENT ? (size_t)usual : 0;
}

/* Identical layers and accumulated gradients may leave the step very little of its own. What gives
 * it away is that the same few inner laps come many times. */
static bool is_row_of_parts(const search *s, const level *outer, const level *inner)
{
    size_t laps = outer->marker->counted;
    size_t parts = fixed_inner_laps(s, outer->marker, inner->marker);
    if (parts < 2 || laps < MANY_LAPS)
        return false;
    bool is_fed = outer->uploads && !inner->uploads;
    bool may_log = outer->downloads || !outer->works;
    return parts <= MOST_UNLOGGED_LAPS || (is_fed && parts <= laps) ||
           (!may_log && parts <= MOST_CHUNKS);
}

/* Whether a lap is more than a layer. One that fetches its result, as a token's does, may still be
 * an expert or a solver's iteration, so that counts only inside a handful of outer laps. */
static bool stands_alone(const level *inner, const level *outer)
{
    return inner->uploads || inner->hands_over ||
           (inner->downloads && outer->marker->counted < MANY_LAPS);
}

static bool is_better_step(const search *s, const level *outer, const level *inner)
{
    const repeated_call *in = inner->marker;
    if (outer->marker->lap_beats * 100 < in->lap_beats * OUTER_LENGTH_PERCENT)
        return outer->filled > inner->filled;
    uint64_t inner_laps = in->counted / MAX(1, outer->marker->counted);
    if (inner_laps > (stands_alone(inner, outer) ? MOST_CHUNKS : MOST_INNER_LAPS))
        return false;
    if (is_row_of_parts(s, outer, inner))
        return true;
    nanos lap_gpu_time =
        (s->gpu_time_before[last_position(s, in)] - s->gpu_time_before[first_position(s, in)]) /
        (in->positions.count - 1);
    return (outer->kernels >= FEWEST_OWN_KERNELS &&
            outer->kernels * 100 >= in->lap_beats * LEAST_OWN_PERCENT) ||
           (double)outer->gpu_time * 100 > (double)lap_gpu_time * LEAST_OWN_PERCENT;
}

static repeated_call step_marker(const search *s, const repeated_call *heaviest)
{
    marker_list markers = markers_around(s, heaviest);
    level step = {0};
    for (size_t at = 0; at < markers.count;) {
        level next = read_level(s, &markers, &at);
        if (!step.marker || is_better_step(s, &next, &step))
            step = next;
    }
    repeated_call marker = step.marker ? *step.marker : *heaviest;
    free(markers.items);
    return marker;
}

/* The number of calls just before the beat at `first` that are made before `second` too. */
static uint32_t shared_lead(const search *s, uint32_t first, uint32_t second)
{
    const call *calls = s->t->calls.items;
    uint32_t a = s->beats->items[first].call;
    uint32_t b = s->beats->items[second].call;
    uint32_t room = MIN(a - 1, b - s->beats->items[second - 1].call - 1);
    uint32_t lead = 0;
    while (lead < room && identity_of(&calls[a - lead - 1]) == identity_of(&calls[b - lead - 1]))
        lead++;
    return lead;
}

/* The last lap goes on while it makes calls that the lap before it made, and a new one, such as
 * another kernel for a longer sequence, does not end it early. */
static uint32_t end_of_last_lap(const search *s, uint32_t previous, uint32_t last, uint32_t mark)
{
    const call *calls = s->t->calls.items;
    map made = {0};
    for (uint32_t index = previous; index < last; index++)
        map_put(&made, identity_of(&calls[index]), 1);
    uint32_t end = mark + 1;
    for (uint32_t index = end; index < s->t->calls.count; index++) {
        if (!(calls[index].flags & CALL_LEFT_OUT) && map_get(&made, identity_of(&calls[index])))
            end = index + 1;
        else if (index - last >= last - previous)
            break;
    }
    map_free(&made);
    return end;
}

/* How many beats of a lap come before its marker: those that the first two laps share there. */
static uint32_t beats_before_marker(const search *s, const uint32_t *marks)
{
    uint32_t lead = 0;
    while (lead < marks[0] && lead + 1 < marks[1] - marks[0] &&
           s->of_beat[marks[0] - lead - 1] == s->of_beat[marks[1] - lead - 1])
        lead++;
    return lead;
}

static index_list laps_of(const search *s, const repeated_call *marker)
{
    const beat *beats = s->beats->items;
    const uint32_t *marks = positions_of(s, marker);
    uint32_t lead = beats_before_marker(s, marks);
    uint32_t lead_calls = shared_lead(s, marks[0] - lead, marks[1] - lead);
    index_list laps = {0};
    uint32_t previous = 0;
    uint32_t start = 0;
    for (uint32_t lap = 0; lap < marker->positions.count; lap++) {
        uint32_t at = marks[lap] - (lap ? MIN(lead, marks[lap] - marks[lap - 1] - 1) : lead);
        uint32_t room = beats[at].call - (at ? beats[at - 1].call : 0) - 1;
        previous = start;
        start = beats[at].call - MIN(lead_calls, room);
        PUSH(laps, start);
    }
    PUSH(laps, end_of_last_lap(s, previous, start, beats[last_position(s, marker)].call));
    return laps;
}

index_list laps_from_calls(const trace *t, const beat_list *beats)
{
    search s = {.t = t,
                .beats = beats,
                .of_beat = NEW_ARRAY(uint32_t, beats->count),
                .positions = NEW_ARRAY(uint32_t, beats->count),
                .gpu_time_before = NEW_ARRAY(nanos, beats->count + 1),
                .kernel_time_before = NEW_ARRAY(nanos, beats->count + 1),
                .loads_before = NEW_ARRAY(uint32_t, beats->count + 1),
                .launches_before = NEW_ARRAY(uint32_t, beats->count + 1)};
    count_beats(&s);
    group_positions(&s);
    EACH (r, s.repeated)
        measure_marker(&s, r);
    const repeated_call *heaviest = heaviest_loop(&s);
    index_list laps = {0};
    if (heaviest) {
        repeated_call marker = step_marker(&s, heaviest);
        laps = laps_of(&s, &marker);
    }
    free(s.repeated.items);
    free(s.of_beat);
    free(s.positions);
    free(s.gpu_time_before);
    free(s.kernel_time_before);
    free(s.loads_before);
    free(s.launches_before);
    return laps;
}
