#include "rules/host/early.h"

#include "model/clocks.h"
#include "rules/host/other_causes.h"
#include "rules/races/uses.h"
#include "trace/scope.h"

#include <string.h>

/* The driver has been seen to read the source of an upload this small during the call, though not
 * always, and that of a larger one only when it runs. */
enum { MAYBE_TAKEN_AT_ISSUE_BYTES = 64 };
/* A flag that the host polls is a number or a few. */
enum { LARGEST_FLAG_BYTES = 64 };
/* To overrule another thread's wait, the times must be clear of any drift between the clocks. */
#define CLEAR_LEAD MICROSECONDS(200)
/* Faults of managed memory are by the host's pages, of which none is smaller. */
enum { PAGE_BYTES = 4096 };
/* Of the unfinished kernels with managed memory, the oldest are the ones that hold its pages. */
enum { MOST_KERNELS_TRIED = 256 };

typedef struct {
    const model *m;
    early_accesses found;
    stream_clocks clocks;
    other_causes causes;
    use_reader uses;            /* begun at the first need */
    index_list managed_kernels; /* calls */
    size_t first_unfinished;    /* among those */
} search;

static const memory_access *pinned_side(const trace *t, uint32_t index)
{
    EACH_ACCESS (access, t, &t->calls.items[index])
        if (access->memory == MEMORY_PINNED || access->memory == MEMORY_REGISTERED)
            return access;
    return NULL;
}

static void keep(search *s, uint32_t work, early_access early)
{
    early_accesses *found = &s->found;
    if (!found->of_call)
        found->of_call = NEW_LARGE_ARRAY(uint32_t, s->m->t->calls.count);
    const early_access *rival = early_access_to(found, work);
    if (rival && rank_of_early_access(rival) >= rank_of_early_access(&early))
        return;
    PUSH(found->items, early);
    found->of_call[work] = (uint32_t)found->items.count;
}

/* Waits between two windows are not in the trace. */
static bool is_in_one_window(const trace *t, nanos from, nanos to)
{
    return window_at(t, from) && window_at(t, from) == window_at(t, to);
}

/* A wait of any thread counts from its start, unless the work clearly had not ended. */
static bool could_know_done(const search *s, uint32_t work, nanos time)
{
    const trace *t = s->m->t;
    uint32_t wait = known_done_at(s->m, work);
    if (wait && t->calls.items[wait].start <= time)
        return t->calls.items[wait].end <= time || end_of_work(t, work) < time + CLEAR_LEAD;
    return clocks_host_knows_done(&s->clocks, work) ||
           !is_in_one_window(t, t->calls.items[work].start, time);
}

/* A host function runs on the driver's thread, in its stream's order. */
static bool is_by_driver(const trace *t, const host_access *seen)
{
    for (uint32_t at = seen->stack; at; at = t->stacks.items[at].caller) {
        const char *module = t->frames.items[t->stacks.items[at].frame].module;
        if (module && strstr(module, "/libcuda.so"))
            return true;
    }
    return false;
}

/* A thread that spins on a download makes its next call only once that has arrived. */
static bool may_be_polling(const search *s, const host_access *seen, nanos end)
{
    const trace *t = s->m->t;
    if (seen->kind != HOST_READ ||
        bytes_of_call(t, &t->calls.items[seen->copy]) > LARGEST_FLAG_BYTES)
        return false;
    uint32_t next = s->clocks.now + 1;
    for (int steps = 0; next < t->calls.count && steps < LONGEST_SEARCH; steps++, next++)
        if (t->threads.items[t->calls.items[next].thread] == seen->tid)
            return t->calls.items[next].start + CLOCK_DOUBT >= end;
    return true;
}

static void judge_copy_access(search *s, const host_access *seen)
{
    const trace *t = s->m->t;
    const memory_access *side = pinned_side(t, seen->copy);
    if (!side || could_know_done(s, seen->copy, seen->time) || is_by_driver(t, seen) ||
        is_explained_otherwise(&s->causes, seen, side->allocation))
        return;
    nanos end = end_of_work(t, seen->copy);
    early_access early = {.seen = seen,
                          .allocation = side->allocation,
                          .previous_call = s->clocks.now,
                          .how = end > seen->time + CLOCK_DOUBT ? EARLY_IN_FACT : EARLY_BY_RULE};
    if (early.how == EARLY_BY_RULE && s->causes.last_signal > seen->copy)
        return;
    uint64_t bytes = bytes_of_call(t, &t->calls.items[seen->copy]);
    bool is_upload = side->mode == ACCESS_READ;
    if (is_upload && bytes <= MAYBE_TAKEN_AT_ISSUE_BYTES)
        early.doubt = DOUBT_SMALL_UPLOAD;
    else if (early.how == EARLY_IN_FACT && may_be_polling(s, seen, end))
        early.doubt = DOUBT_POLLING;
    else if (may_be_explained_otherwise(&s->causes, seen))
        early.doubt = DOUBT_UNSEEN_WORK;
    early.level = early.how == EARLY_IN_FACT && !early.doubt ? FAULT_LIKELY : FAULT_POSSIBLE;
    keep(s, seen->copy, early);
}

/* Small allocations share pages, and a fault does not tell which of them was touched. */
static bool has_page_to_itself(const trace *t, uint32_t index, uint64_t address)
{
    const allocation *own = &t->allocations.items[index];
    uint64_t page = address - address % PAGE_BYTES;
    if (address - own->address >= own->bytes)
        return false;
    if (page >= own->address && page + PAGE_BYTES <= own->address + own->bytes)
        return true;
    EACH (other, t->allocations)
        if (other->memory == MEMORY_MANAGED && other->address != own->address &&
            other->address < page + PAGE_BYTES && page < other->address + other->bytes)
            return false;
    return true;
}

/* Atomics and flags are how a running kernel is meant to share managed memory with the host. */
static fault_level level_of_sharing(search *s, uint32_t kernel, const memory_access *access,
                                    uint64_t touched)
{
    if (!s->uses.m)
        use_reader_begin(&s->uses, s->m);
    const trace *t = s->m->t;
    memory_use use = read_use(&s->uses, kernel, &t->calls.items[kernel], access);
    if (is_atomic(&use) || use.effect == EFFECT_FLAG || use.effect == EFFECT_NONE)
        return FAULT_UNLIKELY;
    /* A small buffer may be a struct, of which each side has its own fields. */
    bool writes_that_page = stores(&use) && use.place == PLACE_AT_START &&
                            touched - access->address < PAGE_BYTES &&
                            t->allocations.items[access->allocation].bytes > PAGE_BYTES;
    return writes_that_page ? FAULT_LIKELY : FAULT_POSSIBLE;
}

static void judge_managed_fault(search *s, const host_access *seen)
{
    const trace *t = s->m->t;
    const index_list *kernels = &s->managed_kernels;
    while (s->first_unfinished < kernels->count &&
           end_of_work(t, kernels->items[s->first_unfinished]) < seen->time)
        s->first_unfinished++;
    if (is_by_driver(t, seen) || is_explained_otherwise(&s->causes, seen, 0))
        return;
    size_t end = MIN(kernels->count, s->first_unfinished + MOST_KERNELS_TRIED);
    for (size_t i = s->first_unfinished; i < end; i++) {
        uint32_t kernel = kernels->items[i];
        if (end_of_work(t, kernel) <= seen->time + CLOCK_DOUBT ||
            could_know_done(s, kernel, seen->time))
            continue;
        EACH_ACCESS (access, t, &t->calls.items[kernel]) {
            if (access->memory != MEMORY_MANAGED || access->address > seen->address ||
                !has_page_to_itself(t, access->allocation, seen->address))
                continue;
            fault_level level = level_of_sharing(s, kernel, access, seen->address);
            keep(s, kernel,
                 (early_access){.seen = seen,
                                .allocation = access->allocation,
                                .previous_call = s->clocks.now,
                                .level = level,
                                .how = EARLY_IN_FACT,
                                .doubt = level == FAULT_LIKELY ? DOUBT_NONE : DOUBT_WHICH_BYTES});
            if (level > FAULT_UNLIKELY)
                return;
        }
    }
}

static void pass_call(search *s, uint32_t index)
{
    const call *c = &s->m->t->calls.items[index];
    clocks_enter(&s->clocks, index);
    clocks_leave(&s->clocks);
    other_causes_add(&s->causes, index);
    bool has_managed_pointer = false;
    EACH_ACCESS (access, s->m->t, c)
        has_managed_pointer |= access->mode == ACCESS_ARGUMENT && access->memory == MEMORY_MANAGED;
    if (has_managed_pointer && c->op_count)
        PUSH(s->managed_kernels, index);
}

typedef struct {
    nanos time;
    const host_access *seen;
} timed_access;

static int by_time(const void *left, const void *right)
{
    const timed_access *a = left;
    const timed_access *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->seen, b->seen);
}

static void judge_accesses(search *s)
{
    const trace *t = s->m->t;
    VECTOR(timed_access) order = {0};
    EACH (seen, t->host_accesses)
        if (seen->kind == HOST_MANAGED_FAULT || (seen->kind != HOST_OTHER && seen->copy))
            PUSH(order, (timed_access){seen->time, seen});
    if (!order.count)
        return;
    SORT(order, by_time);
    clocks_begin(&s->clocks, s->m);
    other_causes_begin(&s->causes, s->m);
    uint32_t next = 1;
    EACH (item, order) {
        /* Threads enter their calls in the ring a little out of the order of their times. */
        while (next < t->calls.count &&
               (t->calls.items[next].start <= item->time || next <= item->seen->copy))
            pass_call(s, next++);
        (item->seen->kind == HOST_MANAGED_FAULT ? judge_managed_fault
                                                : judge_copy_access)(s, item->seen);
    }
    if (s->uses.m)
        use_reader_end(&s->uses);
    other_causes_end(&s->causes);
    clocks_end(&s->clocks);
    free(s->managed_kernels.items);
    free(order.items);
}

/* In practice such a free waits for its device, so one that came after the copy's end is sound. */
static void judge_release(search *s, uint32_t index)
{
    const trace *t = s->m->t;
    const memory_access *side = pinned_side(t, index);
    uint32_t release = side ? t->allocations.items[side->allocation].freed_by : 0;
    const call *freeing = &t->calls.items[release];
    nanos end = end_of_work(t, index);
    if (release <= index || !kind_has(freeing->kind, KIND_RELEASES) || freeing->result ||
        end <= freeing->start + CLOCK_DOUBT || !was_unfinished(s->m, index, release))
        return;
    bool waited = !freeing->returned || end <= freeing->end + CLEAR_LEAD;
    keep(s, index,
         (early_access){.release = release,
                        .allocation = side->allocation,
                        .level = waited ? FAULT_POSSIBLE : FAULT_LIKELY,
                        .how = EARLY_IN_FACT,
                        .doubt = waited ? DOUBT_FREE_WAITED : DOUBT_NONE});
}

early_accesses early_accesses_find(const model *m)
{
    search s = {.m = m};
    if (m->t->dropped_calls)
        return s.found;
    judge_accesses(&s);
    EACH_ROW (index, m->t->calls)
        if (m->t->calls.items[index].kind == CALL_COPY_ASYNC && m->t->calls.items[index].op_count)
            judge_release(&s, index);
    return s.found;
}

void early_accesses_free(early_accesses *found)
{
    free(found->items.items);
    free(found->of_call);
}
