#include "trace/trace.h"

#include "base/large_array.h"
#include "base/progress.h"
#include "common/search.h"
#include "common/vocabulary.h"
#include "trace/abridgement.h"
#include "trace/observations.h"
#include "trace/scope.h"

#include <string.h>

/* A launch or an event call takes microseconds, so one that takes this long was held up. */
#define SHORTEST_STALL MICROSECONDS(500)

enum {
    /* A stalled thread begins no further call, so its call is among the last few that began. */
    STALL_CANDIDATES_PER_THREAD = 4,
    /* This keeps the search short in a trace with thousands of threads. */
    MOST_STALL_CANDIDATES = 1024
};

/* clang-format off */
#define TABLES(X) \
    X(calls) X(ops) X(devices) X(contexts) X(threads) X(apis) X(streams) X(events) X(allocations) \
    X(accesses) X(access_sets) X(modules) X(frames) X(stacks) X(functions) X(shapes) X(overheads) \
    X(graph_nodes) X(graph_sources) X(windows) X(ranges) X(range_names) X(samples) \
    X(observations) X(host_accesses) X(build_ids) X(communicators) X(collectives) \
    X(collective_names)
/* clang-format on */

void trace_begin(trace *t)
{
    *t = (trace){.rank = -1};
#define ADD_BLANK_ROW(table) \
    t->table.items = allocate_zeroed(1, sizeof(__typeof__(*t->table.items))); \
    t->table.count = t->table.capacity = 1;
    TABLES(ADD_BLANK_ROW)
}

static int by_call_then_start(const void *left, const void *right)
{
    const operation *a = left;
    const operation *b = right;
    return a->call != b->call ? COMPARE(a->call, b->call) : COMPARE(a->start, b->start);
}

/* A counting sort, since there may be millions. */
static void group_by_call(trace *t)
{
    operation *sorted = NEW_LARGE_ARRAY(operation, t->ops.count);
    uint32_t *placed = NEW_LARGE_ARRAY(uint32_t, t->calls.count);
    EACH_ROW (op, t->ops) {
        uint32_t index = t->ops.items[op].call;
        sorted[t->calls.items[index].first_op + placed[index]++] = t->ops.items[op];
    }
    free(placed);
    free(t->ops.items);
    t->ops.items = sorted;
    t->ops.capacity = t->ops.count;
}

static void sort_operations(trace *t)
{
    bool grouped = true;
    EACH_ROW (op, t->ops) {
        t->calls.items[t->ops.items[op].call].op_count++;
        grouped &= t->ops.items[op - 1].call <= t->ops.items[op].call;
    }
    uint32_t next = 1;
    index_list batches = {0};
    EACH (c, t->calls) {
        c->first_op = next;
        next += c->op_count;
        if (c->op_count > 1)
            PUSH(batches, (uint32_t)(c - t->calls.items));
    }
    if (!grouped)
        group_by_call(t);
    EACH (index, batches) {
        const call *c = &t->calls.items[*index];
        qsort(t->ops.items + c->first_op, c->op_count, sizeof(operation), by_call_then_start);
    }
    free(batches.items);
}

static void charge_tracer(call *c, const overhead *spent)
{
    nanos inside = MIN(spent->end, c->end) - MAX(spent->start, c->start);
    if (inside > 0)
        c->tracer_ns = (uint32_t)MIN(c->tracer_ns + inside, MIN(c->end - c->start, UINT32_MAX));
}

/* When a buffer of records fills, CUPTI's own thread can wait for the GPU while it holds a lock;
 * `spent` is that wait. If a call that normally returns at once ended just after the wait did, it
 * was waiting for the lock, and that time is the tracer's. */
static void charge_stalled_calls(trace *t, const overhead *spent)
{
    if (spent->end - spent->start < SHORTEST_STALL || t->launch_blocking)
        return;
    size_t low =
        FIRST_NOT(at, 1, t->calls.count, t->calls.items[at].start < spent->end - SHORTEST_STALL);
    size_t candidates = MIN(t->threads.count * STALL_CANDIDATES_PER_THREAD, MOST_STALL_CANDIDATES);
    for (size_t index = low - MIN(low - 1, candidates); index < low; index++) {
        call *c = &t->calls.items[index];
        bool never_blocks =
            (issues_work(c) && c->kind != CALL_COPY && !(c->flags & HAZARD_PAGEABLE)) ||
            c->kind == CALL_EVENT_RECORD || c->kind == CALL_STREAM_WAIT_EVENT;
        if (never_blocks && c->end >= spent->end && c->end < spent->end + SHORTEST_STALL)
            charge_tracer(c, spent);
    }
}

/* A graph allocates its memory anew at each launch. Traces of cuwhy 0.1.0 end it at its first free.
 */
static void renew_graph_memory(trace *t)
{
    uint32_t last_launch = (uint32_t)t->calls.count - 1;
    while (last_launch && t->calls.items[last_launch].kind != CALL_GRAPH_LAUNCH)
        last_launch--;
    EACH (item, t->allocations)
        if (t->calls.items[item->created_by].flags & CALL_CAPTURED &&
            took_effect(&t->calls.items[item->freed_by]) && item->freed_by < last_launch)
            item->freed_by = 0;
}

void trace_finish(trace *t)
{
    EACH (f, t->functions)
        f->is_nccl = is_nccl_kernel(f->name);
    /* Host functions are timed even when CUPTI is off. If they are the only operations, the trace
     * counts as having no GPU times at all. */
    bool saw_gpu = false;
    for (size_t op = 1; !saw_gpu && op < t->ops.count; op++)
        saw_gpu = t->ops.items[op].kind != OP_HOST_FUNCTION;
    t->ops.count = saw_gpu ? t->ops.count : 1;
    t->from_framework = t->source && !strcmp(t->source, "pytorch");
    sort_operations(t);
    renew_graph_memory(t);
    nest_ranges(t);
    observations_sort(t);
    EACH (item, t->overheads) {
        if (item->kind == OVERHEAD_PROFILER && item->call)
            charge_tracer(&t->calls.items[item->call], item);
        else if (item->kind == OVERHEAD_PROFILER)
            charge_stalled_calls(t, item);
    }
}

void trace_free(trace *t)
{
    show_step(NULL);
    EACH (item, t->devices) {
        free(item->name);
        free(item->uuid);
    }
    EACH (item, t->range_names)
        free(*item);
    EACH (item, t->collective_names)
        free(*item);
    EACH (item, t->apis)
        free(item->name);
    EACH (item, t->modules)
        free(*item);
    EACH (item, t->build_ids)
        free(*item);
    EACH (item, t->functions) {
        free(item->name);
        free(item->symbol);
        free(item->uses);
    }
    EACH (item, t->frames) {
        free(item->function);
        free(item->file);
    }
    char *texts[] = {
        t->program,  t->state,           t->cupti,           t->cupti_detail,      t->source,
        t->host,     t->python,          t->window_ended_by, t->unsupported_rules, t->scope,
        t->sampling, t->native_sampling, t->managed_records, t->malloc_kernel,     t->watch_host};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
#define FREE_TABLE(table) free(t->table.items);
    TABLES(FREE_TABLE)
    free(t->steps.items);
    free(t->step_times.items);
    free(t->step_weights.items);
    abridgement_free(&t->abridged);
    *t = (trace){0};
}
