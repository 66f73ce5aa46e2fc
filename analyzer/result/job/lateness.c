/* Finds the steps in which a rank kept others waiting, and what it did instead.
 *
 * A rank's own time in a step is its longest path through that step, if no collective took any
 * time. It was late if that is longer than is usual, both in the job and among the ranks in that
 * step, and others did wait meanwhile. The excess goes to the activities that took longer than they
 * usually do. */
#include "result/job/waiting.h"

#include "common/map.h"
#include "common/text.h"
#include "rules/significance.h"

enum {
    /* Of all steps of all ranks. It is below the median, since one of two ranks may be late. */
    USUAL_PERCENTILE = 33,
    QUICK_PERCENTILE = 10,
    /* In normal noise, one step in 700 is later than this many times the distance between those. */
    NOISE_FACTOR = 4,

    MILLION = 1000000
};

typedef struct {
    uint32_t member, step, cause;
    nanos time;
    nanos usual;
} spent_time;

typedef VECTOR(nanos) time_list;

#define ALL_CAUSES UINT32_MAX

typedef struct {
    job *j;
    VECTOR(spent_time) spent; /* by member, step and cause, each once */
    nanos **own;              /* by member and step */
    nanos usual_own, noise;
    uint32_t **round; /* by member and step, from 1: steps that share a meeting have one */
    map in_round;     /* by round_key: the usual time */
} measurement;

static uint64_t key_of(const course_activity *activity)
{
    const site_result *s = &activity->site;
    uint64_t key = hash_text(activity->kind + 1, activity->name);
    const char *path = s->file ? s->file : s->module;
    return hash_mix(hash_text(key, path ? base_name(path) : s->api),
                    (uint64_t)(s->file ? s->line : s->offset));
}

static void number_causes(job *j)
{
    map known = {0};
    for (uint32_t index = 0; index < j->members.count; index++) {
        member *who = &j->members.items[index];
        who->cause_of = NEW_ARRAY(uint32_t, who->course->activities.count);
        who->excess = NEW_ARRAY(float, who->course->efforts.count);
        EACH (activity, who->course->activities) {
            if (!map_get(&known, key_of(activity))) {
                PUSH(j->causes, (cause){.activity = activity});
                map_put(&known, key_of(activity), j->causes.count);
            }
            who->cause_of[activity - who->course->activities.items] =
                (uint32_t)map_get(&known, key_of(activity)) - 1;
        }
    }
    map_free(&known);
}

/* By link: whether it is on the rank's longest path. */
static bool *find_own_path(const course *own)
{
    nanos *reached = NEW_ARRAY(nanos, own->stops.count + 2);
    uint32_t *by_link = NEW_ARRAY(uint32_t, own->stops.count + 2);
    for (uint32_t at = 0; at < own->links.count; at++) {
        const course_link *link = &own->links.items[at];
        if (link->fix || link->with_all_fixes || link->from >= link->to)
            continue;
        if (!by_link[link->to] || reached[link->from] + link->length > reached[link->to]) {
            reached[link->to] = reached[link->from] + link->length;
            by_link[link->to] = at + 1;
        }
    }
    bool *is_on_path = NEW_ARRAY(bool, own->links.count);
    for (uint32_t at = by_link[own->stops.count + 1]; at;
         at = by_link[own->links.items[at - 1].from])
        is_on_path[at - 1] = true;
    free(reached);
    free(by_link);
    return is_on_path;
}

/* How many of its steps make one of the job's. */
static double scale_of(const job *j, const member *who)
{
    return are_alike_steps(j->step, who->step) ? 1 : (double)j->step / (double)MAX(1, who->step);
}

static int by_step_then_cause(const void *left, const void *right)
{
    const spent_time *a = left, *b = right;
    return a->step != b->step ? COMPARE(a->step, b->step) : COMPARE(a->cause, b->cause);
}

/* Ranks on one GPU take turns on it, so there only the host's time says anything about a rank. */
static void measure_member(measurement *all, uint32_t index)
{
    const job *j = all->j;
    member *who = &j->members.items[index];
    const course *own = who->course;
    bool *is_on_path = find_own_path(own);
    nanos *in_step = all->own[index] = NEW_ARRAY(nanos, own->steps.count);
    double scale = scale_of(j, who);
    nanos *whole = NEW_ARRAY(nanos, own->steps.count);
    /* Efforts have steps of their own, and the rest of a link is latency. */
    EACH (link, own->links)
        if (is_on_path[link - own->links.items] && link->from)
            whole[own->stops.items[link->from - 1].step] += link->length;
    VECTOR(spent_time) spent = {0};
    EACH (effort, own->efforts) {
        uint32_t from = own->links.items[effort->link].from;
        if (!is_on_path[effort->link] || !from)
            continue;
        whole[own->stops.items[from - 1].step] -= effort->time;
        whole[effort->step] += effort->time;
        if (!is_common_step(who, effort->step) ||
            (j->shares_gpus && own->activities.items[effort->activity].kind == ACTIVITY_GPU))
            continue;
        nanos time = (nanos)((double)effort->time * scale);
        in_step[effort->step] += time;
        PUSH(spent, (spent_time){index, effort->step, who->cause_of[effort->activity], time, 0});
    }
    for (uint32_t step = who->first_step; step < who->end_step; step++) {
        who->own_time += whole[step] / (who->end_step - who->first_step);
        in_step[step] = j->shares_gpus ? in_step[step] : (nanos)((double)whole[step] * scale);
    }
    SORT(spent, by_step_then_cause);
    EACH (part, spent) {
        if (part > spent.items && !by_step_then_cause(part - 1, part))
            LAST(all->spent).time += part->time;
        else
            PUSH(all->spent, *part);
    }
    free(whole);
    free(spent.items);
    free(is_on_path);
}

/* Of `count` values, of which those that are not listed are 0. */
static nanos percentile(const time_list *sorted, size_t count, size_t percent)
{
    size_t at = count * percent / 100, zeroes = count - sorted->count;
    return at < zeroes || !sorted->count ? 0 : sorted->items[at - zeroes];
}

static void find_usual_times(measurement *all)
{
    job *j = all->j;
    time_list own = {0};
    for (size_t index = 0; index < j->members.count; index++)
        for (uint32_t step = j->members.items[index].first_step;
             step < j->members.items[index].end_step; step++)
            PUSH(own, all->own[index][step]);
    SORT(own, by_nanos);
    all->usual_own = percentile(&own, own.count, USUAL_PERCENTILE);
    all->noise = (all->usual_own - percentile(&own, own.count, QUICK_PERCENTILE)) * NOISE_FACTOR;
    time_list *of_cause = NEW_ARRAY(time_list, j->causes.count);
    EACH (part, all->spent)
        PUSH(of_cause[part->cause], part->time);
    for (size_t at = 0; at < j->causes.count; at++) {
        SORT(of_cause[at], by_nanos);
        j->causes.items[at].usual = percentile(&of_cause[at], own.count, USUAL_PERCENTILE);
        free(of_cause[at].items);
    }
    free(of_cause);
    free(own.items);
}

/* A step is in the round of the first of its meetings that an earlier rank has, or in a new one. */
static void find_rounds(measurement *all)
{
    const job *j = all->j;
    uint32_t *of_meeting = NEW_ARRAY(uint32_t, j->meetings.count + 1), rounds = 0;
    for (size_t index = 0; index < j->members.count; index++) {
        const member *who = &j->members.items[index];
        const course *own = who->course;
        uint32_t *of_step = all->round[index] = NEW_ARRAY(uint32_t, own->steps.count);
        EACH (stop, own->stops) {
            uint32_t entry = who->stops[stop - own->stops.items + 1].first_entry;
            if (entry && !of_step[stop->step])
                of_step[stop->step] = of_meeting[who->entries[entry].meeting];
        }
        for (size_t step = 0; step < own->steps.count; step++)
            of_step[step] = of_step[step] ? of_step[step] : ++rounds;
        EACH (stop, own->stops)
            for (uint32_t entry = who->stops[stop - own->stops.items + 1].first_entry; entry;
                 entry = who->entries[entry].next)
                if (!of_meeting[who->entries[entry].meeting])
                    of_meeting[who->entries[entry].meeting] = of_step[stop->step];
    }
    free(of_meeting);
}

/* Of a cause, or with ALL_CAUSES of the whole step. */
static uint64_t round_key(const measurement *all, uint32_t index, uint32_t step, uint32_t why)
{
    return (uint64_t)all->round[index][step] << 32 | why;
}

typedef struct {
    uint64_t key;
    nanos time;
} keyed_time;

static int by_key_then_time(const void *left, const void *right)
{
    const keyed_time *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->time, b->time);
}

/* What the ranks all do in the same step, such as a checkpoint or a long batch, makes none late. */
static void find_usual_in_rounds(measurement *all)
{
    const job *j = all->j;
    VECTOR(keyed_time) times = {0};
    for (uint32_t index = 0; index < j->members.count; index++)
        for (uint32_t step = j->members.items[index].first_step;
             step < j->members.items[index].end_step; step++)
            PUSH(times,
                 (keyed_time){round_key(all, index, step, ALL_CAUSES), all->own[index][step]});
    EACH (part, all->spent)
        PUSH(times,
             (keyed_time){round_key(all, part->member, part->step, part->cause), part->time});
    SORT(times, by_key_then_time);
    time_list alike = {0};
    EACH (each, times) {
        PUSH(alike, each->time);
        if (each < &LAST(times) && each[1].key == each->key)
            continue;
        nanos usual = percentile(&alike, MAX(alike.count, j->members.count), USUAL_PERCENTILE);
        if (usual > 0)
            map_put(&all->in_round, each->key, (uint64_t)usual);
        alike.count = 0;
    }
    free(alike.items);
    free(times.items);
}

static nanos usual_in_step(const measurement *all, const spent_time *part, uint32_t why)
{
    nanos in_round = (nanos)map_get(&all->in_round, round_key(all, part->member, part->step, why));
    return MAX(in_round, why == ALL_CAUSES ? all->usual_own : all->j->causes.items[why].usual);
}

/* A delay at the end of a step is waited for in the next. */
static time_span step_and_next(const member *who, uint32_t step)
{
    const course *own = who->course;
    return (time_span){own->steps.items[step] + who->offset,
                       own->steps.items[MIN(step + 2, own->steps.count - 1)] + who->offset};
}

static uint64_t part_key(uint32_t index, uint32_t step, uint32_t cause_index)
{
    return hash_mix(hash_mix(hash_mix(1, index), step), cause_index);
}

static nanos above_usual(const spent_time *part)
{
    return part->time - part->usual;
}

static int most_unusual_first(const void *left, const void *right)
{
    return COMPARE(above_usual(right), above_usual(left));
}

/* Returns the usual time of the whole step. Ranks whose steps begin at different points can pause
 * one after the other in one round, so host work excuses a rank only if others worked meanwhile. */
static nanos find_usual_parts(const measurement *all, const waiting_times *waits, spent_time *parts,
                              size_t count)
{
    const member *who = &all->j->members.items[parts->member];
    const nanos *begins = &who->course->steps.items[parts->step];
    time_span step = {begins[0] + who->offset, begins[1] + who->offset};
    nanos in_company = all->own[parts->member][parts->step] -
                       waiting_while_working(waits, parts->member, step).share;
    nanos usual = usual_in_step(all, parts, ALL_CAUSES);
    bool was_alone = is_less_than_half(in_company, usual - all->usual_own);
    for (spent_time *part = parts; part < parts + count; part++) {
        const cause *why = &all->j->causes.items[part->cause];
        part->usual = usual_in_step(all, part, part->cause);
        if (was_alone && why->activity->kind != ACTIVITY_GPU) {
            usual -= part->usual - why->usual;
            part->usual = why->usual;
        }
    }
    return MAX(usual, all->usual_own);
}

/* `shares` takes, by part_key, the excess in millionths of the part, plus 1. */
static void judge_step(measurement *all, const waiting_times *waits, spent_time *parts,
                       size_t count, map *shares)
{
    job *j = all->j;
    const member *who = &j->members.items[parts->member];
    double scale = scale_of(j, who);
    nanos late_by =
        all->own[parts->member][parts->step] - find_usual_parts(all, waits, parts, count);
    if (late_by <= MAX(all->noise, significant_part(j->step)))
        return;
    waiting_caused caused =
        waiting_while_working(waits, parts->member, step_and_next(who, parts->step));
    if (is_less_than_half(caused.whole, (nanos)((double)late_by / scale)))
        return;

    /* The stages of a pipeline each have lines of their own, which are not what makes one late. So
     * the largest differences are blamed first, as far as they are needed. */
    qsort(parts, count, sizeof *parts, most_unusual_first);
    nanos left = late_by;
    for (spent_time *part = parts; part < parts + count && left > 0; part++) {
        nanos excess = MIN(left, above_usual(part));
        if (excess <= 0)
            break;
        left -= excess;
        double share = (double)excess / (double)late_by;
        late_step late = {part->member,
                          part->step,
                          part->cause,
                          share,
                          (nanos)((double)excess / scale),
                          (nanos)(share * (double)caused.share)};
        j->causes.items[part->cause].excess += late.excess;
        PUSH(j->late_steps, late);
        map_put(shares, part_key(part->member, part->step, part->cause),
                (uint64_t)((double)excess / (double)part->time * MILLION) + 1);
    }
}

static void mark_efforts(const job *j, const map *shares)
{
    for (uint32_t index = 0; shares->count && index < j->members.count; index++) {
        const member *who = &j->members.items[index];
        const course *own = who->course;
        EACH (effort, own->efforts) {
            uint64_t share =
                map_get(shares, part_key(index, effort->step, who->cause_of[effort->activity]));
            who->excess[effort - own->efforts.items] = share ? (float)(share - 1) / MILLION : 0;
        }
    }
}

void lateness_measure(job *j)
{
    number_causes(j);
    measurement all = {.j = j,
                       .own = NEW_ARRAY(nanos *, j->members.count),
                       .round = NEW_ARRAY(uint32_t *, j->members.count)};
    for (uint32_t index = 0; index < j->members.count; index++)
        measure_member(&all, index);
    find_usual_times(&all);
    find_rounds(&all);
    find_usual_in_rounds(&all);
    waiting_times waits = waiting_find(j);
    map shares = {0};
    spent_time *spent = all.spent.items;
    for (size_t first = 0, end = 0; first < all.spent.count; first = end) {
        while (end < all.spent.count && spent[end].member == spent[first].member &&
               spent[end].step == spent[first].step)
            end++;
        judge_step(&all, &waits, &spent[first], end - first, &shares);
    }
    mark_efforts(j, &shares);
    map_free(&shares);
    waiting_free(&waits);
    for (size_t index = 0; index < j->members.count; index++) {
        free(all.own[index]);
        free(all.round[index]);
    }
    free(all.round);
    map_free(&all.in_round);
    free(all.own);
    free(all.spent.items);
}
