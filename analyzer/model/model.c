#include "model/model.h"

#include "common/search.h"
#include "trace/progress.h"
#include "trace/scope.h"

operation_kind work_of_call(const trace *t, const call *c)
{
    if (c->op_count)
        return t->ops.items[c->first_op].kind;
    if (c->kind != CALL_COPY && c->kind != CALL_COPY_ASYNC)
        return c->kind == CALL_MEMSET          ? OP_MEMSET
               : c->kind == CALL_HOST_FUNCTION ? OP_HOST_FUNCTION
                                               : OP_KERNEL;
    bool from_host = false;
    bool to_host = false;
    EACH_ACCESS (access, t, c) {
        from_host |= access->mode == ACCESS_READ && is_host_memory(access->memory);
        to_host |= access->mode == ACCESS_WRITE && is_host_memory(access->memory);
    }
    if (from_host)
        return to_host ? OP_HOST_COPY : OP_UPLOAD;
    return to_host ? OP_DOWNLOAD : OP_DEVICE_COPY;
}

uint64_t bytes_of_call(const trace *t, const call *c)
{
    uint64_t moved = 0;
    uint64_t read = 0;
    uint64_t written = 0;
    EACH_OP (op, c)
        moved += t->ops.items[op].bytes;
    EACH_ACCESS (access, t, c)
        *(access->mode == ACCESS_WRITE ? &written : &read) += access->bytes;
    return c->op_count ? moved : MAX(read, written);
}

bool is_pageable_copy(const trace *t, const call *c)
{
    if (c->kind != CALL_COPY && c->kind != CALL_COPY_ASYNC)
        return false;
    return c->flags & HAZARD_PAGEABLE ||
           (c->op_count && t->ops.items[c->first_op].host_memory == MEMORY_PAGEABLE);
}

bool lacks_gpu_record(const trace *t, const call *c)
{
    if (c->op_count || !issues_work(c) || !c->returned || !window_at(t, c->start))
        return false;
    operation_kind work = work_of_call(t, c);
    return c->kind == CALL_LAUNCH ||
           ((work == OP_UPLOAD || work == OP_DOWNLOAD) && bytes_of_call(t, c));
}

bool is_explicit_wait(const call *c)
{
    return c->kind == CALL_STREAM_SYNC || c->kind == CALL_EVENT_SYNC ||
           c->kind == CALL_DEVICE_SYNC || c->kind == CALL_STREAM_QUERY ||
           c->kind == CALL_EVENT_QUERY;
}

void add_link(model *m, uint32_t index, uint32_t source, link_kind kind)
{
    m->calls[index].facts |= FACT_HAS_LINKS;
    PUSH(m->links, (host_link){index, source, kind});
}

static int by_call(const void *left, const void *right)
{
    return COMPARE(((const host_link *)left)->call, ((const host_link *)right)->call);
}

void sort_links(model *m)
{
    SORT(m->links, by_call);
}

const host_link *links_of(const model *m, uint32_t index)
{
    if (!(m->calls[index].facts & FACT_HAS_LINKS))
        return NULL;
    return &m->links.items[FIRST_NOT(at, 0, m->links.count, m->links.items[at].call < index)];
}

uint32_t link_source(const model *m, uint32_t index, link_kind kind)
{
    for (const host_link *link = links_of(m, index); link && link->call == index; link++)
        if (link->kind == kind)
            return link->source;
    return 0;
}

static int by_start(const void *left, const void *right, void *ops)
{
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = COMPARE(((operation *)ops)[a].start, ((operation *)ops)[b].start);
    return order ? order : COMPARE(a, b);
}

static void order_operations(model *m)
{
    const trace *t = m->t;
    bool sorted = true;
    RESERVE(m->by_start, t->ops.count);
    EACH_ROW (op, t->ops) {
        const operation *o = &t->ops.items[op];
        PUSH(m->by_start, op);
        sorted &= op == 1 || o[-1].start <= o->start;
        if (is_judged(t, op)) {
            m->first_start = m->judged_ops ? MIN(m->first_start, o->start) : o->start;
            m->last_end = m->judged_ops++ ? MAX(m->last_end, o->end) : o->end;
        }
    }
    if (!sorted)
        qsort_r(m->by_start.items, m->by_start.count, sizeof(uint32_t), by_start, t->ops.items);
}

static void order_calls(model *m)
{
    const trace *t = m->t;
    uint32_t *last_of_thread = NEW_ARRAY(uint32_t, t->threads.count);
    bool *works = NEW_ARRAY(bool, t->streams.count);
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        m->calls[index].previous = last_of_thread[c->thread];
        if (last_of_thread[c->thread])
            m->calls[last_of_thread[c->thread]].next = index;
        last_of_thread[c->thread] = index;
        if (issues_work(c)) {
            m->first_work = m->first_work ? m->first_work : index;
            m->last_work = index;
            m->working_streams += !works[c->stream];
            works[c->stream] = true;
        }
    }
    if (t->ops.count == 1 && m->first_work) {
        m->first_start = t->calls.items[m->first_work].start;
        m->last_end = m->first_start;
        for (uint32_t index = m->first_work; index < t->calls.count; index++)
            if (index <= m->last_work || is_explicit_wait(&t->calls.items[index]))
                m->last_end = MAX(m->last_end, t->calls.items[index].end);
    }
    free(works);
    free(last_of_thread);
}

static void find_holes(model *m)
{
    const trace *t = m->t;
    uint32_t last_recorded = LAST(t->ops).call;
    m->recorded_until = (uint32_t)t->calls.count;
    for (uint32_t index = (uint32_t)t->calls.count - 1; index && last_recorded; index--) {
        if (!lacks_gpu_record(t, &t->calls.items[index]))
            continue;
        m->holes += index < last_recorded;
        m->recorded_until = index > last_recorded ? index : m->recorded_until;
    }
}

typedef struct {
    model *m;
    const code_border *border;
} construction;

/* The device's side needs nothing from the host's. */
static void model_one_side(void *shared, size_t side)
{
    const construction *work = shared;
    model *m = work->m;
    if (side) {
        order_operations(m);
        find_holes(m);
        measure_sharing(m);
        return;
    }
    sites_build(&m->sites, m->t, work->border);
    order_calls(m);
    find_holds(m);
    find_thread_links(m);
    sort_links(m);
    show_step("building the graph");
    graph_build(&m->graph, m, NULL);
    find_settlements(m);
}

static void explain_times_or_buffers(void *m, size_t buffers)
{
    if (buffers) {
        find_conflicts(m);
        return;
    }
    find_result_links(m);
    sort_links(m);
    measure_timing(m);
}

void model_build(model *m, const trace *t, const code_border *border)
{
    *m = (model){.t = t,
                 .calls = NEW_LARGE_ARRAY(call_model, t->calls.count),
                 .ops = NEW_LARGE_ARRAY(op_model, t->ops.count)};
    /* Stays last when sorted, and so ends the last call's links. */
    PUSH(m->links, (host_link){.call = UINT32_MAX});
    size_t workers = workers_for(t->calls.count);
    show_step("finding the waits");
    parallel_for(2, workers, model_one_side, &(construction){m, border});
    show_step("explaining the times");
    parallel_for(2, workers, explain_times_or_buffers, m);
}

void model_free(model *m)
{
    sites_free(&m->sites);
    graph_free(&m->graph);
    void *arrays[] = {m->calls,          m->ops,           m->links.items,  m->latest_op,
                      m->by_start.items, m->demands.items, m->pinned_speed, m->conflicts.items,
                      m->home,           m->lane,          m->children};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}
