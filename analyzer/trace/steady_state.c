/* A framework spends its first seconds importing, compiling, tuning and loading, and that would
 * outweigh a short run's steady state. Start-up shows as code being loaded and as kernels
 * never seen before; the steady state is the longest stretch of repeats. */
#include "trace/scope.h"

#include "common/map.h"
#include "common/text.h"

enum {
    FEWEST_STEADY_CALLS = 24,
    /* A new kernel now and then, as when shapes grow, does not end the steady state. */
    REPEATS_BETWEEN_BURSTS = 8,
    BURST = 3
};

/* A quicker call found its code loaded already. */
#define SLOW_LOAD MICROSECONDS(30)

static bool runs_python(const trace *t)
{
    EACH (f, t->frames)
        if (f->python)
            return true;
    return t->from_framework;
}

typedef struct {
    size_t first, end; /* positions in the list of calls that issue work */
} stretch;

static stretch longest_stretch(const index_list *novelties, size_t work_count)
{
    stretch best = {0};
    size_t first = 0;
    for (size_t i = 0; i < novelties->count;) {
        size_t last = i;
        while (last + 1 < novelties->count &&
               novelties->items[last + 1] - novelties->items[last] <= REPEATS_BETWEEN_BURSTS)
            last++;
        /* Early on, even a lone new kernel is part of the warm-up. */
        if (last - i + 1 >= BURST || novelties->items[last] < work_count / 4 || !i) {
            if (novelties->items[i] - first > best.end - best.first)
                best = (stretch){first, novelties->items[i]};
            first = novelties->items[last] + 1;
        }
        i = last + 1;
    }
    return work_count - first > best.end - best.first ? (stretch){first, work_count} : best;
}

void keep_steady_state(trace *t)
{
    if (!runs_python(t))
        return;
    index_list work = {0};
    index_list novelties = {0};
    map seen = {0};
    bool loaded = false;
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        loaded |= c->kind == CALL_MODULE_LOAD && c->end - c->start > SLOW_LOAD;
        if (!issues_work(c) || c->flags & CALL_LEFT_OUT)
            continue;
        /* By kernel where there is one: the same loop is often called from a warm-up line first. */
        uint64_t key = c->function
                           ? c->function
                           : hash_mix(c->api, c->op_count ? t->ops.items[c->first_op].kind : 0);
        if (loaded || !map_get(&seen, key))
            PUSH(novelties, (uint32_t)work.count);
        loaded = false;
        map_put(&seen, key, 1);
        PUSH(work, index);
    }
    stretch steady = longest_stretch(&novelties, work.count);
    size_t length = steady.end - steady.first;
    if (work.items && length >= FEWEST_STEADY_CALLS && length * 2 >= work.count) {
        const call *calls = t->calls.items;
        uint32_t first = work.items[steady.first];
        uint32_t end = steady.end < work.count ? work.items[steady.end] : (uint32_t)t->calls.count;
        nanos before = calls[first].start - calls[work.items[0]].start;
        nanos during = calls[work.items[steady.end - 1]].end - calls[first].start;
        nanos after = calls[LAST(work)].end - calls[work.items[steady.end - 1]].end;
        /* Leaving it out is worth a reader's attention only if it weighs. */
        if ((before + after) * 20 > during) {
            for (uint32_t index = 0; index < t->calls.count; index++)
                t->calls.items[index].flags |= index < first || index >= end ? CALL_LEFT_OUT : 0;
            t->scope_is_automatic = true;
            t->scope = format_string(
                "the steady state, without %s of start-up and warm-up%s%s; --whole includes them",
                duration_text(before).text, after > 0 ? " and the last " : "",
                after > 0 ? duration_text(after).text : "");
        }
    }
    map_free(&seen);
    free(work.items);
    free(novelties.items);
}
