#include "rules/pauses.h"

#include "common/map.h"
#include "common/text.h"
#include "rules/phrases.h"
#include "trace/observations.h"
#include "trace/scope.h"

typedef struct {
    pause_activity found;
    size_t blocked;
    nanos shortest_pause;
} tally;

/* The function that the time is put down to: a Python library's, or else the user's own. */
static const frame *busy_frame(const model *m, uint32_t stack)
{
    const stack_summary *summary = &m->sites.stacks[stack];
    const frame *inner = &m->t->frames.items[innermost_via(summary)];
    return inner->python ? inner : &m->t->frames.items[summary->blamed];
}

static uint64_t activity_key(const model *m, uint32_t stack)
{
    const frame *f = busy_frame(m, stack);
    topic about = m->sites.stacks[stack].pause_topic;
    return about ? about
                 : hash_text(hash_text(TOPIC_COUNT, f->file ? f->file : f->module), f->function);
}

static pause_activity activity_by_range(const model *m, const index_list *calls)
{
    uint32_t index = 0;
    EACH (other, *calls)
        if (!index || m->timing.calls[*other].gap > m->timing.calls[index].gap)
            index = *other;
    time_span pause = pause_before(m, index);
    char *ranges = index ? ranges_at(m->t, m->t->calls.items[index].thread,
                                     pause.start + (pause.end - pause.start) / 2)
                         : NULL;
    pause_activity found = {.about = topic_of_range(ranges), .call = index};
    free(ranges);
    return found;
}

/* A sample speaks for pauses about as long as its own. Much shorter ones may be other work. */
static bool most_time_is_in_shorter(const model *m, const index_list *calls, nanos sampled)
{
    nanos all = 0, shorter = 0;
    EACH (index, *calls) {
        nanos gap = m->timing.calls[*index].gap;
        all += gap;
        shorter += is_less_than_half(gap, sampled) ? gap : 0;
    }
    return is_most_of(shorter, all);
}

/* Goes by the samples of that thread, or for 0 by those of each call's own. */
static pause_activity activity_of(const model *m, const index_list *calls, uint32_t thread)
{
    VECTOR(tally) tallies = {0};
    map positions = {0};
    size_t samples = 0, without_stack[2] = {0}; /* not blocked, and blocked */
    EACH (index, *calls) {
        sample_list taken = samples_during(m->t, thread ? thread : m->t->calls.items[*index].thread,
                                           pause_before(m, *index));
        EACH (sample, taken) {
            if (!sample->stack) {
                without_stack[sample->blocked]++;
                continue;
            }
            uint64_t key = activity_key(m, sample->stack);
            size_t position = map_get(&positions, key);
            if (!position || position > tallies.count) {
                PUSH(tallies, (tally){.found = {.about = m->sites.stacks[sample->stack].pause_topic,
                                                .stack = sample->stack,
                                                .call = *index},
                                      .shortest_pause = INT64_MAX});
                position = tallies.count;
                map_put(&positions, key, position);
            }
            tally *own = &tallies.items[position - 1];
            own->found.agreeing++;
            own->shortest_pause = MIN(own->shortest_pause, m->timing.calls[*index].gap);
            own->blocked += sample->blocked;
            samples++;
        }
    }
    tally best = {0};
    EACH (each, tallies)
        best = each->found.agreeing > best.found.agreeing ? *each : best;
    best.found.atypical = most_time_is_in_shorter(m, calls, best.shortest_pause);
    best.found.mostly_blocked = best.blocked * 2 > best.found.agreeing;
    /* A sample without a stack still shows that a running thread was not asleep, or the reverse. */
    best.found.samples = samples + without_stack[!best.found.mostly_blocked];
    free(tallies.items);
    map_free(&positions);
    return samples ? best.found : activity_by_range(m, calls);
}

/* The thread of the nearest earlier call that a script made; or 0. */
static uint32_t script_thread(const model *m, uint32_t index)
{
    for (uint32_t at = index; at && index - at < LONGEST_SEARCH; at--)
        if (is_python_call(m, at) && launches_kernels(&m->t->calls.items[at]))
            return m->t->calls.items[at].thread;
    return 0;
}

pause_activity pause_activity_before(const model *m, const index_list *calls)
{
    pause_activity own = activity_of(m, calls, 0);
    /* A library's worker that sleeps is waiting for the script to give it work. */
    bool is_idle_worker = own.mostly_blocked && !own.about && !is_python_call(m, own.call);
    uint32_t script = is_idle_worker ? script_thread(m, own.call) : 0;
    pause_activity of_script = script ? activity_of(m, calls, script) : own;
    return of_script.samples ? of_script : own;
}

phrase pause_activity_name(const model *m, const pause_activity *activity)
{
    const char *partly = is_main_activity(activity) ? "" : "partly ";
    if (activity->about == TOPIC_DATA_LOADER && activity->samples && !activity->mostly_blocked)
        return phrase_of("%sloading data in the DataLoader", partly);
    if (topic_activity(activity->about))
        return phrase_of("%s%s", partly, topic_activity(activity->about));
    const frame *f = busy_frame(m, activity->stack);
    if (!f->function)
        return phrase_of(UNNAMED_WORK);
    char *name = f->python ? copy_string(f->function) : short_function_name(f->function);
    phrase result =
        phrase_of("%s%s %.150s%s", partly, activity->mostly_blocked ? "waiting in" : "in", name,
                  *name == '<' ? "" : "()");
    free(name);
    return result;
}

phrase pause_name(const model *m, const index_list *calls)
{
    pause_activity activity = pause_activity_before(m, calls);
    return pause_activity_name(m, &activity);
}
