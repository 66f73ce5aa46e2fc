#include "rules/sentences.h"

#include "common/map.h"
#include "model/costs.h"
#include "rules/remedies.h"
#include "rules/set_up.h"

#include <inttypes.h>

/* A lap builds only a few graphs at once, and the bound keeps the rule linear. */
enum { MOST_GRAPHS_AT_ONCE = 8 };

/* Destroying the graph that an executable was made from does not count, since an update needs a
 * newly captured graph too. */
static bool destroys_executable(const model *m, uint32_t index)
{
    const call *c = &m->t->calls.items[index];
    return c->kind == CALL_GRAPH_DESTROY && took_effect(c) && name_has(m->t, c, "Exec");
}

/* A trace does not name graphs, so their calls are paired like brackets. */
static uint32_t instantiating_call(const model *m, uint32_t destroy)
{
    int open = 1;
    for (uint32_t at = previous_call(m, destroy); at && open <= MOST_GRAPHS_AT_ONCE;
         at = previous_call(m, at)) {
        const call *c = &m->t->calls.items[at];
        open += destroys_executable(m, at);
        if (c->kind == CALL_GRAPH_INSTANTIATE && took_effect(c) && !--open)
            return at;
    }
    return 0;
}

/* Marks each instantiation that an update could replace. An update cannot change a graph's shape,
 * so an earlier graph must have run as many operations. */
static void *find_rebuilt_graphs(const survey *run)
{
    const trace *t = run->t;
    bool *rebuilt = NEW_LARGE_ARRAY(bool, t->calls.count);
    index_list unlaunched = {0};
    map sizes = {0};
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (c->kind == CALL_GRAPH_INSTANTIATE && took_effect(c))
            PUSH(unlaunched, index);
        if (c->kind != CALL_GRAPH_LAUNCH || !took_effect(c) || !unlaunched.count)
            continue;
        rebuilt[unlaunched.items[--unlaunched.count]] = map_get(&sizes, c->op_count + 1ULL);
        map_put(&sizes, c->op_count + 1ULL, 1);
    }
    free(unlaunched.items);
    map_free(&sizes);
    return rebuilt;
}

static uint32_t creating_call(const survey *run, uint32_t index)
{
    const call *c = &run->t->calls.items[index];
    if (destroys_executable(run->m, index))
        return instantiating_call(run->m, index);
    if (c->kind == CALL_STREAM_DESTROY)
        return run->t->streams.items[c->stream].created_by;
    return run->released[index] && c->kind != CALL_DEVICE_RESET
               ? run->t->allocations.items[run->released[index]].created_by
               : 0;
}

static uint32_t trimming_call(const model *m, uint32_t index)
{
    uint32_t at = next_call(m, index);
    for (int steps = 0; at && steps < LONGEST_SEARCH; steps++, at = next_call(m, at))
        if (hold_of(m, at) == HOLD_SYNC)
            return m->timing.trims_pool[at] ? at : 0;
    return 0;
}

static match match_call(const survey *run, const candidate *at)
{
    const model *m = run->m;
    uint32_t made = creating_call(run, at->index);
    /* Releasing at the end what was made at the start is no cycle. */
    bool cycles =
        made && made < m->host.last_work && (made > at->previous || made > m->host.first_work);
    if (at->index < m->host.first_work || (!cycles && at->c->kind != CALL_POOL_TRIM))
        return (match){0};
    match found = {.offends = true,
                   .qualifies = at->nth >= FEWEST_LAPS && at->previous < m->host.last_work,
                   .held = time_in_call(at->c) - at->timed->waited +
                           time_in_call(&run->t->calls.items[made]),
                   .edits = EDIT_REMOVED,
                   .also_edits = {{made, EDIT_REMOVED}}};
    if (at->c->kind == CALL_GRAPH_DESTROY) {
        const bool *rebuilt = at->state;
        found.also_edits[0].edits = EDIT_UPDATED;
        return rebuilt[made] ? found : (match){0};
    }
    if (at->c->kind == CALL_FREE_ASYNC) {
        /* Cycles that the pool serves from what it holds are what it is for. */
        found.qualifies &= time_in_call(&run->t->calls.items[made]) > NORMAL_LATENCY;
        uint32_t trim = trimming_call(m, at->index);
        found.also_edits[1] = (call_edit){trim, EDIT_NO_TRIM};
        found.held += trim ? m->timing.calls[trim].tail : 0;
    }
    return found;
}

/* Of a cycle's two halves, the costlier is shown. */
static void decide(const survey *run, finding *f)
{
    uint32_t made = creating_call(run, f->costliest);
    nanos making = 0;
    EACH (index, f->calls)
        making += time_in_call(&run->t->calls.items[creating_call(run, *index)]) *
                  call_weight(run->t, *index);
    if (made && is_most_of(making, f->held))
        f->example = made;
    if (destroys_executable(run->m, f->costliest))
        f->baseline_format = 2;
}

static const char *remedy(const survey *run, const finding *f)
{
    if (is_made_by(run->m, f->costliest, "Thrust"))
        return "Keep Thrust's vectors outside the loop, and give its algorithms a caching "
               "allocator for their temporary storage: "
               "thrust::cuda::par_nosync(allocator).on(stream).";
    switch (run->t->calls.items[f->costliest].kind) {
    case CALL_FREE_ASYNC:
    case CALL_POOL_TRIM:
        return "Let the pool keep its memory: raise cudaMemPoolAttrReleaseThreshold, and do not "
               "trim it in the loop.";
    case CALL_GRAPH_DESTROY:
        return "Keep the executable graph. Launch it again if nothing has changed, and otherwise "
               "pass the new graph to cudaGraphExecUpdate. That needs the same nodes and edges, so "
               "keep one executable graph for each shape.";
    case CALL_STREAM_DESTROY:
        return "Create the streams once and reuse them.";
    case CALL_HOST_FREE:
    case CALL_HOST_UNREGISTER:
        return "Pin the memory once and reuse it.";
    default:
        return "Allocate once, outside the loop, and reuse the buffer.";
    }
}

static void word(const survey *run, const finding *f, wording *w)
{
    uint32_t release = f->costliest;
    uint32_t made = creating_call(run, release);
    w->action = "doing this once";
    w->fix = copy_string(remedy(run, f));
    if (destroys_executable(run->m, release)) {
        w->action = "updating this graph instead of rebuilding it";
        w->assumption =
            format_string(" The gain assumes that an update takes %d%% of an instantiation's time.",
                          100 / UPDATES_PER_INSTANTIATION);
    }
    w->message = format_string(
        "%s%s%s ran %" PRId64 " times between the GPU's work, and took %s of the host's time.%s",
        made ? phrase_of("%s (%s)", api_name(run->t, made), place_phrase(run->m, made).text).text
             : "",
        made ? " and " : "",
        phrase_of("%s (%s)", api_name(run->t, release), place_phrase(run->m, release).text).text,
        counted_calls(run->t, &f->calls), duration_text(f->held).text,
        library_sentence(run, f->costliest).text);
    if (f->example == made)
        add_related_call(w, ROLE_RELEASE, release);
    else
        add_related_call(w, ROLE_ALLOCATION, made);
}

static bool is_for_graph(const model *m, uint32_t index)
{
    return m->t->calls.items[index].kind == CALL_GRAPH_INSTANTIATE || destroys_executable(m, index);
}

static const framework_advice advice[] = {
    {FRAMEWORK_TORCH, is_for_graph, "capturing this graph once",
     "Capture one torch.cuda.CUDAGraph for each shape and keep it. Copy new inputs into the "
     "tensors that it was captured with, and call replay()."},
    {FRAMEWORK_TORCH, NULL, NULL,
     "Remove torch.cuda.empty_cache() from the loop, and make pinned tensors and streams once."},
    {0}};

const rule alloc_churn_rule = {.name = "alloc-churn",
                               .grouping = BY_SITE,
                               .claims = true,
                               .prepare = find_rebuilt_graphs,
                               .match = match_call,
                               .decide = decide,
                               .remedy_key = loop_key,
                               .word = word,
                               .advice = advice};
