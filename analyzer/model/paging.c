/* A fault's record has an address and no kernel. It goes to the running kernels that were given its
 * allocation or, if none was, to all that were running. The driver serves faults in batches, and a
 * record names only one address of its batch, so kernels that fault side by side share the time. */
#include "model/model.h"

#include "trace/observations.h"

/* A record names the start of a page, and small allocations begin inside one. */
enum { PAGE_BYTES = 4096 };
/* Recording faults slows them. In five runs on an H100 that made up 14% to 36% of the stalls. */
enum { TRACING_PERCENT = 27 };
/* Some warps compute while others wait. In those programs, prefetched kernels still took about this
 * share of the time that they had been stalled. */
enum { OWN_WORK_PERCENT = 10 };
/* A prefetch also unmaps the host's pages, and reached about this share of the link's speed. */
enum { PREFETCH_SPEED_PERCENT = 50 };

typedef struct {
    uint32_t op;
    nanos counted_until; /* faults overlap, and their time counts once */
} running_kernel;

typedef void (*charge)(page_stall *stall, running_kernel *kernel, const operation *o,
                       const observation *seen);

bool is_paging_of(const trace *t, const observation *seen, uint32_t allocation_index)
{
    const allocation *a = &t->allocations.items[allocation_index];
    uint64_t address = (uint64_t)seen->subject;
    return a->memory == MEMORY_MANAGED && address + PAGE_BYTES > a->address &&
           address < a->address + a->bytes && t->calls.items[a->created_by].start <= seen->end &&
           (!a->freed_by || t->calls.items[a->freed_by].end >= seen->start);
}

bool is_paging_of_argument(const trace *t, const observation *seen, uint32_t op)
{
    EACH_ACCESS (access, t, &t->calls.items[t->ops.items[op].call])
        if (is_paging_of(t, seen, access->allocation))
            return true;
    return false;
}

/* The part of a record's amount that falls into the kernel's time. */
static uint64_t amount_in(const operation *o, const observation *seen)
{
    double inside = (double)(MIN(o->end, seen->end) - MAX(o->start, seen->start));
    double share = seen->end > seen->start ? inside / (double)(seen->end - seen->start) : 1;
    return (uint64_t)((double)MAX(0, seen->amount) * share);
}

static void charge_faults(page_stall *stall, running_kernel *kernel, const operation *o,
                          const observation *seen)
{
    nanos until = MIN(o->end, seen->end);
    stall->stalled += MAX(0, until - MAX(seen->start, kernel->counted_until));
    kernel->counted_until = MAX(kernel->counted_until, until);
}

static void charge_migration(page_stall *stall, running_kernel *kernel, const operation *o,
                             const observation *seen)
{
    (void)kernel;
    stall->bytes += amount_in(o, seen);
}

typedef enum { THOSE_GIVEN, ALL_RUNNING } charged_kernels;

static void charge_kernels(const model *m, page_stall *stalls, observation_kind kind, charge add,
                           charged_kernels which)
{
    const operation *ops = m->t->ops.items;
    VECTOR(running_kernel) running = {0};
    size_t next = 0;
    observation_list all = observations_of_kind(m->t, kind);
    EACH (seen, all) {
        for (; next < m->gpu.by_start.count; next++) {
            uint32_t op = m->gpu.by_start.items[next];
            if (ops[op].start >= seen->end)
                break;
            if (ops[op].kind == OP_KERNEL && ops[op].end > seen->start)
                PUSH(running, (running_kernel){op, ops[op].start});
        }
        size_t kept = 0;
        bool any_given = false;
        EACH (kernel, running) {
            if (ops[kernel->op].end <= seen->start)
                continue;
            any_given |= which == THOSE_GIVEN && ops[kernel->op].start < seen->end &&
                         is_paging_of_argument(m->t, seen, kernel->op);
            running.items[kept++] = *kernel;
        }
        running.count = kept;
        EACH (kernel, running)
            if (ops[kernel->op].start < seen->end &&
                (!any_given || is_paging_of_argument(m->t, seen, kernel->op)))
                add(&stalls[kernel->op], kernel, &ops[kernel->op], seen);
    }
    free(running.items);
}

/* A kernel that faulted, and ran mostly while faults were served, was in the others' batches too.
 */
static void share_batches(const model *m, page_stall *stalls)
{
    const trace *t = m->t;
    page_stall *beside = NEW_LARGE_ARRAY(page_stall, t->ops.count);
    charge_kernels(m, beside, OBSERVED_GPU_FAULTS, charge_faults, ALL_RUNNING);
    EACH_ROW (op, t->ops)
        if (stalls[op].stalled &&
            is_most_of(beside[op].stalled, t->ops.items[op].end - t->ops.items[op].start))
            stalls[op].stalled = beside[op].stalled;
    free(beside);
}

/* By shape: the mean time of the kernels that had no fault, or 0 if all had some. */
static nanos *unstalled_times(const trace *t, const page_stall *stalls)
{
    nanos *times = NEW_ARRAY(nanos, t->shapes.count);
    uint32_t *counts = NEW_ARRAY(uint32_t, t->shapes.count);
    EACH_ROW (op, t->ops) {
        const operation *o = &t->ops.items[op];
        times[o->shape] += stalls[op].stalled ? 0 : counted_op_time(t, op);
        counts[o->shape] += stalls[op].stalled ? 0 : op_weight(t, op);
    }
    EACH_ROW (shape, t->shapes)
        times[shape] /= MAX(1, counts[shape]);
    free(counts);
    return times;
}

static nanos percent_of(nanos time, int percent)
{
    return time / 100 * percent;
}

/* A kernel gets no quicker than it was without faults. If it never ran so, that time is a guess. */
static void price_prefetch(const model *m, const operation *o, nanos unstalled, page_stall *stall)
{
    link_speed link = m->sharing.pinned_speed[device_of_stream(m->t, o->stream)][0];
    double speed = link.bytes_per_ns * PREFETCH_SPEED_PERCENT / 100;
    stall->stalled = MIN(stall->stalled, MAX(0, o->end - o->start - unstalled));
    stall->tracing = percent_of(stall->stalled, TRACING_PERCENT);
    nanos untraced = stall->stalled - stall->tracing;
    nanos own = unstalled ? 0 : percent_of(untraced, OWN_WORK_PERCENT);
    stall->transfer = (nanos)MIN((double)untraced, (double)stall->bytes / speed);
    stall->gain = MAX(0, untraced - own - stall->transfer);
}

page_stall *paging_measure(const model *m)
{
    const trace *t = m->t;
    if (!observations_of_kind(t, OBSERVED_GPU_FAULTS).count)
        return NULL;
    page_stall *stalls = NEW_LARGE_ARRAY(page_stall, t->ops.count);
    charge_kernels(m, stalls, OBSERVED_GPU_FAULTS, charge_faults, THOSE_GIVEN);
    charge_kernels(m, stalls, OBSERVED_MIGRATION_UP, charge_migration, THOSE_GIVEN);
    share_batches(m, stalls);
    nanos *unstalled = unstalled_times(t, stalls);
    EACH_ROW (op, t->ops)
        if (stalls[op].stalled)
            price_prefetch(m, &t->ops.items[op], unstalled[t->ops.items[op].shape], &stalls[op]);
    free(unstalled);
    return stalls;
}

bool *paging_find_prefetch_waits(const trace *t)
{
    bool *waits = NULL;
    uint32_t *pending = NEW_ARRAY(uint32_t, t->streams.count); /* the prefetch, by stream */
    uint32_t latest = 0, drained_at = 0;
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        if (c->kind == CALL_PREFETCH && took_effect(c)) {
            waits = waits ? waits : NEW_LARGE_ARRAY(bool, t->calls.count);
            pending[c->stream] = latest = index;
        } else if (waits && (c->op_count || c->kind == CALL_STREAM_SYNC)) {
            waits[index] = pending[c->stream] > drained_at;
            pending[c->stream] = 0;
        } else if (waits && is_explicit_wait(c)) {
            waits[index] = latest > drained_at && pending[t->calls.items[latest].stream];
            drained_at = c->kind == CALL_DEVICE_SYNC ? index : drained_at;
        }
    }
    free(pending);
    return waits;
}
