/* What the host did between its calls. Samples in a row that show the same thing become one bar,
 * which reaches halfway to the next sample. */
#include "formats/html/scene.h"

#include "rules/pauses.h"
#include "rules/phrases.h"
#include "trace/scope.h"

typedef struct {
    int64_t name, place; /* among the scene's names */
    bool blocked;
} activity;

typedef struct {
    scene *s;
    VECTOR(activity) known;
    map positions; /* in `known`, from 1; by stack and state */
    json_t *bars;
} pause_reader;

/* Empty where the trace does not hold all that happened since the previous call. */
static time_span since_previous_call(const model *m, uint32_t index)
{
    const trace *t = m->t;
    uint32_t previous = previous_call(m, index);
    nanos end = t->calls.items[index].start;
    nanos start = t->calls.items[previous].end;
    bool is_whole = previous && !has_gap_between(t, previous, index) &&
                    window_at(t, start) == window_at(t, end);
    return (time_span){is_whole ? MIN(start, end) : end, end};
}

sample_list samples_before(const model *m, uint32_t index)
{
    if (!m->t->samples.count)
        return (sample_list){0};
    return samples_during(m->t, m->t->calls.items[index].thread, since_previous_call(m, index));
}

static activity activity_of(pause_reader *r, const host_sample *sample)
{
    const model *m = r->s->m;
    uint64_t key = ((uint64_t)sample->stack << 1 | sample->blocked) + 1;
    size_t position = map_get(&r->positions, key);
    if (position && position <= r->known.count)
        return r->known.items[position - 1];
    const stack_summary *summary = &m->sites.stacks[sample->stack];
    pause_activity seen = {.samples = FEWEST_SAMPLES,
                           .agreeing = FEWEST_SAMPLES,
                           .about = summary->pause_topic,
                           .stack = sample->stack,
                           .mostly_blocked = sample->blocked};
    activity named = {scene_name(r->s, pause_activity_name(m, &seen).text),
                      scene_name(r->s, frame_phrase(&m->t->frames.items[summary->blamed]).text),
                      sample->blocked};
    PUSH(r->known, named);
    map_put(&r->positions, key, r->known.count);
    return named;
}

static bool is_same(activity a, activity b)
{
    return a.name == b.name && a.place == b.place && a.blocked == b.blocked;
}

static void add_bar(pause_reader *r, uint32_t index, time_span span, activity what, size_t samples)
{
    APPEND(r->bars, r->s->numbers[index], r->s->m->t->calls.items[index].start - span.start,
           span.end - span.start, what.name, what.place, what.blocked, (int64_t)samples);
}

static void add_samples(pause_reader *r, uint32_t index, sample_list taken)
{
    time_span pause = since_previous_call(r->s->m, index);
    nanos start = pause.start;
    for (size_t first = 0, end = 1; first < taken.count; first = end++) {
        activity what = activity_of(r, &taken.items[first]);
        while (end < taken.count && is_same(what, activity_of(r, &taken.items[end])))
            end++;
        nanos last = taken.items[end - 1].time;
        nanos stop = end < taken.count ? last + (taken.items[end].time - last) / 2 : pause.end;
        add_bar(r, index, (time_span){start, stop}, what, end - first);
        start = stop;
    }
}

/* A pause that a finding is about gets a bar even if it has no samples. */
static map find_blamed_pauses(const scene *s)
{
    map blamed = {0};
    EACH (featured, s->featured) {
        const finding_result *f = scene_finding(s, *featured);
        if (!blames_pauses(f))
            continue;
        EACH (index, *live_process_calls(s->live, f))
            if (s->numbers[*index])
                map_put(&blamed, *index, true);
    }
    return blamed;
}

json_t *scene_pauses(scene *s)
{
    pause_reader reader = {.s = s, .bars = json_array()};
    map blamed = find_blamed_pauses(s);
    activity unknown = {scene_name(s, UNNAMED_WORK), scene_name(s, ""), false};
    EACH_ROW (index, s->m->t->calls) {
        if (!s->numbers[index])
            continue;
        sample_list taken = samples_before(s->m, index);
        if (taken.count)
            add_samples(&reader, index, taken);
        else if (map_get(&blamed, index))
            add_bar(&reader, index, since_previous_call(s->m, index), unknown, 0);
    }
    map_free(&blamed);
    map_free(&reader.positions);
    free(reader.known.items);
    return reader.bars;
}
