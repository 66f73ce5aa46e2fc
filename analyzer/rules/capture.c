#include "rules/capture.h"

#include "common/map.h"
#include "common/search.h"
#include "trace/steps.h"

/* Launching a graph costs about as much as two or three kernels, so a smaller one gains little. A
 * loop with shorter laps is captured several laps at a time, up to a size that gains no more. */
enum { FEWEST_NODES = 8, AMPLE_NODES = 100 };
/* A step may read a result between its main work and its bookkeeping, and still be one capture. */
enum { MOST_PIECES = 2 };
/* A reader can mend this many lines in one go. */
enum { MOST_BLOCKERS = 8 };

typedef struct {
    uint64_t launches;
    uint64_t pieces;       /* runs of launches with no blocker among them */
    uint64_t in_largest;   /* the launches in pieces that hold most of a step's */
    uint64_t fewest_times; /* a rarer call can stay between two replays, and blocks nothing */
    bool size_from_data;
    index_list blockers;
} loop_tally;

/* CUDA refuses these during a capture, or a graph would replay them wrongly. */
static bool breaks_capture(const model *m, uint32_t index)
{
    const call *c = &m->t->calls.items[index];
    return took_effect(c) && ((hold_of(m, index) && hold_of(m, index) != HOLD_QUEUE) ||
                              is_pageable_copy(m->t, c) || c->kind == CALL_ALLOC);
}

static void note_blocker(loop_tally *tally, map *origins, const model *m, uint32_t index)
{
    uint32_t origin = origin_of_call(&m->sites, m->t, index);
    tally->size_from_data |= has_size_from_data(stack_of_call(m, index)->call_topic);
    map_put(origins, origin, map_get(origins, origin) + 1);
    if (map_get(origins, origin) == tally->fewest_times && tally->blockers.count < MOST_BLOCKERS)
        PUSH(tally->blockers, index);
}

static loop_tally tally_loop(const capture_map *known, uint32_t first, uint32_t end, uint64_t laps)
{
    const uint32_t *before = known->launches_before;
    const index_list *breaks = &known->breaks;
    loop_tally tally = {.launches = before[end] - before[first],
                        .fewest_times = laps < known->m->t->calls.count ? laps / 2 + 1 : 1};
    map origins = {0};
    size_t next = FIRST_NOT(at, 0, breaks->count, breaks->items[at] < first);
    for (uint32_t from = first; from <= end; next++) {
        uint32_t to = next < breaks->count ? MIN(breaks->items[next], end) : end;
        if (to < end)
            note_blocker(&tally, &origins, known->m, to);
        uint64_t piece = before[to] - before[from];
        tally.pieces += piece > 0;
        tally.in_largest += piece >= FEWEST_NODES && piece * 2 * laps > tally.launches ? piece : 0;
        from = to + 1;
    }
    map_free(&origins);
    return tally;
}

static bool steps_launch_graphs(const trace *t)
{
    uint64_t graphs = 0;
    for (uint32_t index = t->steps.items[0]; index < LAST(t->steps); index++)
        graphs += t->calls.items[index].kind == CALL_GRAPH_LAUNCH;
    return graphs * 2 > step_count(t);
}

static bool steps_are_alike(const trace *t)
{
    size_t repeats = 0;
    uint64_t previous = 0;
    for (size_t step = 0; step < step_count(t); step++) {
        uint64_t shapes = 0;
        for (uint32_t index = t->steps.items[step]; index < t->steps.items[step + 1]; index++)
            EACH_OP (op, &t->calls.items[index])
                shapes += t->ops.items[op].shape ? hash_mix(0, t->ops.items[op].shape) : 0;
        repeats += shapes == previous;
        previous = shapes;
    }
    return (repeats + 1) * 2 > step_count(t);
}

static capture_check judge_loop(const trace *t, loop_tally tally, bool in_steps)
{
    uint64_t per_piece = tally.launches / MAX(1, tally.pieces);
    uint64_t per_step = in_steps ? tally.launches / step_count(t) : 0;
    capture_check check = {.blockers = tally.blockers,
                           .nodes =
                               per_step >= FEWEST_NODES ? per_step : MIN(per_piece, AMPLE_NODES)};
    if (in_steps && steps_launch_graphs(t))
        check.outlook = CAPTURE_IS_DONE;
    else if (tally.blockers.count &&
             (tally.size_from_data || tally.in_largest * 2 <= tally.launches ||
              (in_steps && tally.pieces > MOST_PIECES * step_count(t))))
        check.outlook = CAPTURE_IS_CUT;
    else if (per_step >= FEWEST_NODES && !steps_are_alike(t))
        check.outlook = CAPTURE_SHAPES_CHANGE;
    check.has_waits = check.blockers.count > 0;
    if (check.outlook != CAPTURE_IS_CUT)
        check.blockers.count = 0;
    return check;
}

capture_map capture_map_build(const model *m)
{
    const trace *t = m->t;
    capture_map known = {.m = m, .launches_before = NEW_LARGE_ARRAY(uint32_t, t->calls.count + 1)};
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        known.launches_before[index + 1] =
            known.launches_before[index] + (c->kind == CALL_LAUNCH && took_effect(c));
        if (breaks_capture(m, index))
            PUSH(known.breaks, index);
    }
    if (step_count(t))
        known.of_steps = judge_loop(
            t, tally_loop(&known, t->steps.items[0], LAST(t->steps), step_count(t)), true);
    return known;
}

void capture_map_free(capture_map *known)
{
    free(known->launches_before);
    free(known->breaks.items);
    free(known->of_steps.blockers.items);
}

capture_check check_capture(const capture_map *known, const index_list *launches)
{
    const trace *t = known->m->t;
    /* Without steps, any piece that is worth a graph will do. */
    if (!is_in_steps(t, launches->items[launches->count / 2]))
        return judge_loop(
            t, tally_loop(known, launches->items[0], LAST(*launches) + 1, t->calls.count), false);
    capture_check check = known->of_steps;
    check.blockers = (index_list){0};
    EACH (index, known->of_steps.blockers)
        PUSH(check.blockers, *index);
    return check;
}
