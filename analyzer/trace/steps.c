#include "trace/steps.h"

#include "trace/abridgement.h"
#include "trace/laps.h"
#include "trace/scope.h"

enum {
    /* Laps that all start at once, each in its own stream, take far less time from one start to
     * the next than their work lasts. They are not steps. */
    LEAST_PACE_PERCENT = 25,
    /* Steady laps vary by tens of percent, and one that compiles or tunes takes many times longer.
     */
    SLOW_LAP_FACTOR = 2,
    /* A loop whose shapes grow meets new kernels all along, so those alone count as warm-up only
     * in its first quarter. */
    NEW_KERNEL_FRACTION = 4,
    /* A compiler may wait for a few laps before it compiles again, but most laps come after. */
    LATE_COMPILE_FRACTION = 2,
    /* New code in a lap that lasts under a hundredth of those before it does not spoil them. */
    HARMLESS_LOAD_FRACTION = 100,
    /* Logging adds a few calls to a lap. One that gains over twice its length in other calls holds
     * another loop, such as a validation. */
    OTHER_LOOP_FACTOR = 2,
    /* A last lap with under half of the beats of the one before was cut short. */
    CUT_SHORT_FRACTION = 2,
    /* A lap that begins in the first half of another's work runs beside it, and not after it. */
    BESIDE_FRACTION = 2,
    /* A step's time runs to the next one's beginning. */
    FEWEST_STEPS = 2
};

typedef struct {
    time_span time; /* up to the next lap's beginning, or else to the end of its own work */
    nanos work_start, work_end;
    double weight;      /* how many of the run's laps it stands for */
    double laps_before; /* in the run */
    bool loads, has_new_kernel;
    bool is_cut; /* a gap of an abridged trace lies in it */
} lap;

static double percent(double part, double whole)
{
    return whole > 0 ? part * 100 / whole : 0;
}

static loop_share share_of_loop(const trace *t, const beat_list *beats, const index_list *laps)
{
    loop_share all = {0};
    loop_share loop = {0};
    EACH (b, *beats) {
        const call *c = &t->calls.items[b->call];
        bool inside = b->call >= laps->items[0] && b->call < LAST(*laps);
        all.calls += call_weight(t, b->call);
        loop.calls += inside ? call_weight(t, b->call) : 0;
        EACH_OP (op, c) {
            double time = (double)counted_op_time(t, op);
            double kernel_time = kind_has(c->kind, KIND_RUNS_KERNELS) ? time : 0;
            all.gpu_time += time;
            all.kernel_time += kernel_time;
            loop.gpu_time += inside ? time : 0;
            loop.kernel_time += inside ? kernel_time : 0;
        }
    }
    return (loop_share){percent(loop.calls, all.calls), percent(loop.gpu_time, all.gpu_time),
                        percent(loop.kernel_time, all.kernel_time)};
}

static bool is_main_loop(loop_share share)
{
    return share.calls >= LEAST_MAIN_PERCENT || share.gpu_time > LEAST_MAIN_PERCENT ||
           share.kernel_time > LEAST_MAIN_PERCENT;
}

/* Says whether the lap runs on into the call at `end`, with nothing left out on the way. */
static bool read_lap(lap *l, const trace *t, uint32_t first, uint32_t end, bool *launched)
{
    bool unbroken = end < t->calls.count && window_at(t, t->calls.items[first].start) ==
                                                window_at(t, t->calls.items[end].start);
    for (uint32_t index = first; index < end; index++) {
        const call *c = &t->calls.items[index];
        l->loads |= loads_code(c);
        l->has_new_kernel |= c->function && !launched[c->function];
        launched[c->function] = true;
        if (c->flags & CALL_LEFT_OUT) {
            unbroken &= !issues_work(c);
            continue;
        }
        l->work_end = MAX(l->work_end, c->end);
        EACH_OP (op, c) {
            l->work_start = MIN(l->work_start, t->ops.items[op].start);
            l->work_end = MAX(l->work_end, t->ops.items[op].end);
        }
    }
    return unbroken;
}

/* The identity of a call that is made as often as there are laps; or 0. */
static uint64_t once_in_each_lap(const trace *t, const beat_list *beats, const index_list *starts)
{
    map counts = {0};
    size_t first = beat_at(beats, starts->items[0]), end = beat_at(beats, LAST(*starts));
    for (size_t at = first; at < end; at++) {
        uint64_t identity = identity_of(&t->calls.items[beats->items[at].call]);
        map_put(&counts, identity, map_get(&counts, identity) + 1);
    }
    uint64_t found = 0;
    for (size_t at = first; at < end && !found; at++) {
        uint64_t identity = identity_of(&t->calls.items[beats->items[at].call]);
        found = map_get(&counts, identity) == starts->count - 1 ? identity : 0;
    }
    map_free(&counts);
    return found;
}

/* Calls are counted exactly, so the laps are too if one call is made once in each. Otherwise a lap
 * has the mean weight of its beats. */
static void weigh_laps(lap *laps, const trace *t, const beat_list *beats, const index_list *starts)
{
    uint64_t marker = is_abridged(t) ? once_in_each_lap(t, beats, starts) : 0;
    double before = 0;
    size_t at = beat_at(beats, starts->items[0]);
    for (size_t i = 0; i + 1 < starts->count; i++) {
        double sum = 0, count = 0;
        for (; at < beats->count && beats->items[at].call < starts->items[i + 1]; at++) {
            uint32_t index = beats->items[at].call;
            if (!marker || identity_of(&t->calls.items[index]) == marker)
                sum += call_weight(t, index);
            count++;
        }
        laps[i].weight = !is_abridged(t) ? 1 : marker ? sum : sum / MAX(1, count);
        laps[i].laps_before = before;
        before += laps[i].weight;
    }
}

static lap *read_laps(const trace *t, const beat_list *beats, const index_list *starts)
{
    size_t count = starts->count - 1;
    lap *laps = NEW_ARRAY(lap, count);
    bool *launched = NEW_ARRAY(bool, t->functions.count);
    for (uint32_t index = 1; index < starts->items[0]; index++)
        launched[t->calls.items[index].function] = true;
    const beat *b = beats->items;
    for (size_t i = 0; i < count; i++) {
        while (b->call < starts->items[i])
            b++;
        laps[i].time.start = laps[i].work_start = laps[i].work_end = b->reached;
    }
    for (size_t i = 0; i < count; i++) {
        bool unbroken = read_lap(&laps[i], t, starts->items[i], starts->items[i + 1], launched);
        nanos next = i + 1 < count ? laps[i + 1].time.start : laps[i].work_end;
        laps[i].time.end = unbroken ? next : MIN(next, laps[i].work_end);
        laps[i].is_cut = has_gap_between(t, starts->items[i],
                                         MIN(starts->items[i + 1], (uint32_t)t->calls.count - 1));
    }
    weigh_laps(laps, t, beats, starts);
    free(launched);
    return laps;
}

typedef struct {
    nanos time;
    double weight;
} weighed_time;

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const weighed_time *)left)->time, ((const weighed_time *)right)->time);
}

/* The lower median. Frees the times, of which there must be some. */
static nanos take_median(weighed_time *times, size_t count)
{
    qsort(times, count, sizeof *times, by_time);
    double half = 0;
    for (size_t i = 0; i < count; i++)
        half += times[i].weight / 2;
    size_t at = 0;
    for (double passed = times[0].weight; passed < half && at + 1 < count;)
        passed += times[++at].weight;
    nanos median = times[at].time;
    free(times);
    return median;
}

/* Of the second half, without the last. */
static nanos median_lap_time(const lap *laps, size_t count)
{
    size_t end = count - 1, first = end - 1;
    while (first && laps[first].laps_before > laps[end].laps_before / 2)
        first--;
    weighed_time *times = NEW_ARRAY(weighed_time, end - first);
    for (size_t i = first; i < end; i++)
        times[i - first] = (weighed_time){laps[i].time.end - laps[i].time.start, laps[i].weight};
    return take_median(times, end - first);
}

static size_t count_warm_up(const lap *laps, size_t count)
{
    nanos steady = median_lap_time(laps, count);
    double all = laps[count - 1].laps_before + laps[count - 1].weight;
    size_t warm_up = 0;
    for (size_t i = 0; i + FEWEST_STEPS < count; i++) {
        const lap *l = &laps[i];
        nanos time = l->time.end - l->time.start;
        bool slow = time / SLOW_LAP_FACTOR > steady && !l->is_cut;
        bool harmless = time < (l->time.start - laps[warm_up].time.start) / HARMLESS_LOAD_FRACTION;
        bool is_new = (l->loads || l->has_new_kernel) && !harmless;
        bool leads = i == warm_up;
        bool early = l->laps_before <= all / LATE_COMPILE_FRACTION;
        if ((is_new && slow && (leads || early)) || (slow && leads && early) ||
            (is_new && l->laps_before <= all / NEW_KERNEL_FRACTION && (leads || l->loads)))
            warm_up = i + 1;
    }
    return warm_up;
}

static size_t count_whole_laps(const beat_list *beats, const index_list *starts)
{
    size_t count = starts->count - 1;
    size_t last = beat_at(beats, starts->items[count - 1]);
    size_t length = beat_at(beats, starts->items[count]) - last;
    size_t before = last - beat_at(beats, starts->items[count - 2]);
    return count - (count > FEWEST_LAPS && length * CUT_SHORT_FRACTION < before);
}

static bool keeps_pace(const lap *laps, size_t first, size_t end)
{
    double paced = (double)(laps[end - 1].time.start - laps[first].time.start) /
                   (double)(end - first - 1) * (double)(end - first);
    return paced * 100 >=
           (double)(laps[end - 1].work_end - laps[first].time.start) * LEAST_PACE_PERCENT;
}

static bool runs_beside(const lap *l, const lap *before)
{
    nanos work = before->work_end - before->work_start;
    return l->time.start == before->time.end &&
           l->work_start - before->work_start < work / BESIDE_FRACTION;
}

/* Laps in several streams begin in bursts, so the time from one to the next is either nothing or
 * that of them all. Those that run side by side get equal parts of their time. */
static void share_time(lap *laps, size_t count)
{
    for (size_t first = 0, end = 1; first < count; first = end++) {
        nanos work_end = laps[first].work_end;
        for (; end < count && runs_beside(&laps[end], &laps[end - 1]); end++)
            work_end = MAX(work_end, laps[end].work_end);
        nanos start = laps[first].time.start;
        nanos stop = end < count ? laps[end - 1].time.end : work_end;
        nanos share = (stop - start) / (nanos)(end - first);
        for (size_t i = first + 1; i < end; i++)
            laps[i].time.start = laps[i - 1].time.end = start + share * (nanos)(i - first);
    }
}

/* Ends each lap that holds another loop after as many beats as the lap before it had. */
static void cut_out_other_loops(lap *laps, const trace *t, const beat_list *beats,
                                const index_list *starts, size_t first, size_t end)
{
    map last_lap = {0}; /* by identity, from 1 */
    size_t usual = 0;
    size_t at = beat_at(beats, starts->items[first]);
    for (size_t i = first, whole = first; i < end; i++) {
        size_t begin = at;
        size_t foreign = 0;
        for (; at < beats->count && beats->items[at].call < starts->items[i + 1]; at++)
            foreign +=
                map_get(&last_lap, identity_of(&t->calls.items[beats->items[at].call])) <= whole;
        if (usual && foreign > usual * OTHER_LOOP_FACTOR) {
            nanos stop = MIN(laps[i].time.end, beats->items[begin + usual].reached);
            laps[i].time.end = MAX(laps[i].time.start, stop);
            continue;
        }
        for (size_t own = begin; own < at; own++)
            map_put(&last_lap, identity_of(&t->calls.items[beats->items[own].call]), i + 1);
        whole = i;
        usual = at - begin;
    }
    map_free(&last_lap);
}

static void keep_steps(trace *t, const beat_list *beats, const index_list *starts)
{
    lap *laps = read_laps(t, beats, starts);
    size_t end = count_whole_laps(beats, starts);
    if (keeps_pace(laps, count_warm_up(laps, end), end)) {
        share_time(laps, end);
        size_t first = count_warm_up(laps, end);
        cut_out_other_loops(laps, t, beats, starts, first, end);
        t->main_loop = (index_range){starts->items[0], LAST(*starts) - starts->items[0]};
        for (size_t i = first; i <= end; i++)
            PUSH(t->steps, starts->items[i]);
        for (size_t i = first; i + 1 < end; i++)
            PUSH(t->step_times, laps[i].time);
        for (size_t i = first; i < end; i++)
            PUSH(t->step_weights, laps[i].weight);
    }
    free(laps);
}

static loop_share find_steps_in(trace *t, const beat_list *beats)
{
    if (!beats->items)
        return (loop_share){0};
    index_list by_calls = laps_from_calls(t, beats);
    index_list by_ranges = laps_from_ranges(t, beats, &by_calls);
    const index_list *starts = by_ranges.count ? &by_ranges : &by_calls;
    loop_share share = starts->count ? share_of_loop(t, beats, starts) : (loop_share){0};
    if (starts->count && is_main_loop(share))
        keep_steps(t, beats, starts);
    free(by_ranges.items);
    free(by_calls.items);
    return share;
}

loop_share find_steps(trace *t)
{
    beat_list beats = list_beats(t);
    beat_list of_one_twin = beats_without_twins(t, &beats);
    loop_share share = find_steps_in(t, &of_one_twin);
    if (!t->steps.count)
        share = find_steps_in(t, &beats);
    free(of_one_twin.items);
    free(beats.items);
    return t->steps.count ? share : (loop_share){0};
}

nanos median_step_time(const trace *t)
{
    if (!t->step_times.count)
        return NO_TIME;
    weighed_time *times = NEW_ARRAY(weighed_time, t->step_times.count);
    for (size_t i = 0; i < t->step_times.count; i++)
        times[i] = (weighed_time){t->step_times.items[i].end - t->step_times.items[i].start,
                                  t->step_weights.items[i]};
    return take_median(times, t->step_times.count);
}

size_t counted_steps(const trace *t)
{
    double sum = 0;
    EACH (weight, t->step_weights)
        sum += *weight;
    return MAX((size_t)(sum + 0.5), MIN(step_count(t), FEWEST_STEPS));
}
