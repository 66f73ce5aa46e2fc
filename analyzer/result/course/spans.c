/* A coarse picture of what a rank's GPU and host did, for a timeline of the whole job. */
#include "result/course/builder.h"

#include "trace/observations.h"

/* What takes less than one part in this many of a step is too narrow to carry a name. */
enum { PARTS_OF_A_STEP = 48 };

typedef VECTOR(course_span) span_list;

typedef struct {
    time_span time; /* first, for by_span_start */
    uint32_t call;
} timed_work;

/* It joins the last one if that is of the same activity, and ended less than `grain` before. */
static void append(span_list *spans, time_span time, uint32_t activity, nanos grain)
{
    if (spans->count)
        time.start = MAX(time.start, LAST(*spans).end);
    if (time.end <= time.start)
        return;
    if (!spans->count || LAST(*spans).activity != activity ||
        time.start - LAST(*spans).end >= grain)
        PUSH(*spans, (course_span){.start = time.start, .activity = activity});
    LAST(*spans).end = time.end;
    LAST(*spans).busy += time.end - time.start;
}

static span_list gpu_spans(course_builder *b, nanos grain)
{
    const trace *t = b->t;
    VECTOR(timed_work) work = {0};
    for (uint32_t op = b->first_op; op < t->ops.count && t->ops.items[op].call < b->end_call;
         op++) {
        const operation *o = &t->ops.items[op];
        if (!is_nccl_op(t, op))
            PUSH(work, (timed_work){{o->start, o->end}, o->call});
    }
    SORT(work, by_span_start);
    span_list spans = {0};
    EACH (each, work) {
        nanos start = spans.count ? MAX(each->time.start, LAST(spans).end) : each->time.start;
        append(&spans, each->time,
               each->time.end - start >= grain ? activity_of_call(b, ACTIVITY_GPU, each->call)
                                               : activity_of_the_rest(b, ACTIVITY_GPU),
               grain);
    }
    free(work.items);
    return spans;
}

/* The stack of a sample that shows what most of them do; or 0. Waits for other ranks have a list of
 * their own. */
static uint32_t usual_stack(const model *m, sample_list taken)
{
    map votes = {0};
    uint64_t most = 0;
    uint32_t usual = 0;
    EACH (sample, taken) {
        if (!sample->stack || is_peer_wait(m, sample))
            continue;
        const stack_summary *seen = &m->sites.stacks[sample->stack];
        uint64_t key = hash_mix(hash_mix(1, seen->blamed), seen->pause_topic);
        uint64_t count = map_get(&votes, key) + 1;
        map_put(&votes, key, count);
        usual = count > most ? sample->stack : usual;
        most = MAX(most, count);
    }
    map_free(&votes);
    return usual;
}

/* Long calls, and pauses in which no thread that issues work was in a call. */
static span_list host_spans(course_builder *b, nanos grain)
{
    const trace *t = b->t;
    bool *issues_work = NEW_ARRAY(bool, t->threads.count);
    for (uint32_t index = b->first_call; index < b->end_call; index++)
        issues_work[t->calls.items[index].thread] |= t->calls.items[index].op_count > 0;
    span_list spans = {0};
    nanos quiet_since = t->calls.items[b->first_call].start;
    for (uint32_t index = b->first_call; index < b->end_call + b->has_next_step; index++) {
        const call *c = &t->calls.items[index];
        if (!issues_work[c->thread])
            continue;
        time_span pause = {quiet_since, c->start};
        if (pause.end - pause.start >= grain) {
            uint32_t stack = usual_stack(b->m, samples_during(t, c->thread, pause));
            append(&spans, pause, activity_of_pause(b, index, stack), 0);
        }
        if (c->end - c->start >= grain)
            append(&spans, (time_span){c->start, c->end}, activity_of_call(b, ACTIVITY_CALL, index),
                   0);
        quiet_since = MAX(quiet_since, MAX(c->start, c->end));
    }
    free(issues_work);
    return spans;
}

void spans_describe(course *own, course_builder *b, size_t most)
{
    size_t parts = MIN(most, (own->steps.count - 1) * PARTS_OF_A_STEP);
    nanos grain = MAX(1, (LAST(own->steps) - own->steps.items[0]) / (nanos)parts);
    span_list on_gpu = gpu_spans(b, grain), on_host = host_spans(b, grain);
    KEEP_LIST(b->memory, own->on_gpu, on_gpu);
    KEEP_LIST(b->memory, own->on_host, on_host);
}
