/* What the host knew: which wait first proved each call's work done, and from where on the host
 * may have read its result. */
#include "model/model.h"

#include "common/map.h"

typedef struct {
    model *m;
    bool *done; /* by node */
    index_list pending;
    uint64_t outstanding; /* calls whose work is not known to be done */
    index_list run;       /* the waits since work was last issued */
    uint32_t run_stream;
    bool run_joins;
} settler;

static void push_sources(settler *s, uint32_t index)
{
    EACH_EDGE (e, &s->m->graph, index)
        if (is_guaranteed(e->kind))
            PUSH(s->pending, e->source);
}

static void settle(settler *s, uint32_t wait)
{
    model *m = s->m;
    const graph *g = &m->graph;
    /* A pageable upload returns when it is staged, and may still be on its way. */
    if (m->calls[wait].hold == HOLD_OWN_START)
        push_sources(s, g->wait_node[wait]);
    else
        PUSH(s->pending, g->wait_node[wait]);
    while (s->pending.count) {
        uint32_t index = s->pending.items[--s->pending.count];
        if (s->done[index])
            continue;
        s->done[index] = true;
        push_sources(s, index);
        uint32_t owner = g->nodes.items[index].call;
        const call *c = &m->t->calls.items[owner];
        if (g->work_node[owner] != index)
            continue;
        m->calls[owner].settled_by = wait;
        if (issues_work(c)) {
            s->outstanding--;
            s->run_joins |= s->run_stream && s->run_stream != c->stream;
            s->run_stream = c->stream;
        }
    }
}

static void end_run(settler *s)
{
    EACH (wait, s->run)
        s->m->calls[*wait].facts |= s->run_joins ? FACT_JOINS : 0;
    s->run.count = 0;
    s->run_stream = 0;
    s->run_joins = false;
}

void find_settlements(model *m)
{
    const trace *t = m->t;
    settler s = {.m = m, .done = NEW_LARGE_ARRAY(bool, m->graph.nodes.count)};
    EACH_ROW (index, t->calls) {
        const call *c = &t->calls.items[index];
        m->calls[index].facts |= s.outstanding ? FACT_AMID_WORK : 0;
        if (issues_work(c)) {
            end_run(&s);
            s.outstanding++;
        }
        bool promised = is_explicit_wait(c) || c->kind == CALL_COPY ||
                        c->kind == CALL_DEVICE_RESET ||
                        (t->launch_blocking && m->calls[index].hold == HOLD_OWN_END);
        if (!promised || !m->graph.wait_node[index] || !c->returned)
            continue;
        settle(&s, index);
        if (is_explicit_wait(c))
            PUSH(s.run, index);
    }
    end_run(&s);
    free(s.done);
    free(s.pending.items);
    free(s.run.items);
}

/* The first call after which the host had a result. */
static uint32_t delivered_by(const model *m, uint32_t index, const uint32_t *next_drain)
{
    if (m->calls[index].hold == HOLD_OWN_END)
        return index;
    uint32_t settled = m->calls[index].settled_by;
    uint32_t drain = next_drain[index];
    return settled && drain ? MIN(settled, drain) : MAX(settled, drain);
}

static uint32_t earliest_after(uint32_t floor, uint32_t a, uint32_t b)
{
    a = a > floor ? a : 0;
    b = b > floor ? b : 0;
    return a && b ? MIN(a, b) : MAX(a, b);
}

/* Host ranges that later copies name, as the calls are walked from the last to the first. */
enum { NEAREST_USES = 64 };

typedef struct {
    map by_address;
    struct {
        uint64_t low, high;
        uint32_t call;
    } nearest[NEAREST_USES];
    size_t count;
} later_uses;

static void note_use(later_uses *uses, const memory_access *access, uint32_t index)
{
    map_put(&uses->by_address, access->address, index);
    size_t slot = uses->count++ % NEAREST_USES;
    uses->nearest[slot].low = access->address;
    uses->nearest[slot].high = access->address + access->bytes;
    uses->nearest[slot].call = index;
}

/* The first call after `floor` to name any of these bytes, or further on the same address. */
static uint32_t next_use(const later_uses *uses, const memory_access *access, uint32_t floor)
{
    uint32_t first = (uint32_t)map_get(&uses->by_address, access->address);
    for (size_t slot = 0; slot < MIN(uses->count, NEAREST_USES); slot++)
        if (uses->nearest[slot].low < access->address + access->bytes &&
            access->address < uses->nearest[slot].high)
            first = earliest_after(floor, first, uses->nearest[slot].call);
    return first;
}

/* The host's reads are invisible. A download's wait can be put off until its bytes are used
 * again or freed, or until the host does work that may need them. A wait for a kernel with
 * mapped or managed memory stays where it is. */
void find_result_links(model *m)
{
    const trace *t = m->t;
    uint32_t *next_work = NEW_LARGE_ARRAY(uint32_t, t->calls.count);
    uint32_t *next_drain = NEW_LARGE_ARRAY(uint32_t, t->calls.count + 1);
    later_uses uses = {0};
    for (uint32_t index = (uint32_t)t->calls.count - 1; index; index--) {
        const call *c = &t->calls.items[index];
        uint32_t next = m->calls[index].next;
        bool works = next && t->calls.items[next].start - c->end > HOST_WORK;
        next_work[index] = works ? next : next_work[next];
        next_drain[index] = m->calls[index].hold == HOLD_DRAIN ? index : next_drain[index + 1];
        if (!issues_work(c))
            continue;
        uint32_t delivered = delivered_by(m, index, next_drain);
        uint32_t needed = 0;
        EACH_ACCESS (access, t, c) {
            if (!is_host_memory(access->memory) && access->memory != MEMORY_MANAGED)
                continue;
            if (access->mode == ACCESS_ARGUMENT)
                needed = earliest_after(delivered, needed, m->calls[delivered].next);
            if (access->mode == ACCESS_WRITE) {
                /* A script that fetches a single number does not then spend long on it. */
                if (access->bytes > SCALAR_BYTES || !is_python_call(m, index))
                    needed = earliest_after(delivered, needed, next_work[delivered]);
                needed = earliest_after(delivered, needed, next_use(&uses, access, delivered));
                needed = earliest_after(delivered, needed,
                                        t->allocations.items[access->allocation].freed_by);
            }
            note_use(&uses, access, index);
        }
        /* An import has no addresses. A single number is fetched to be used at once. */
        if (!c->access_set && work_of_call(t, c) == OP_DOWNLOAD)
            needed = bytes_of_call(t, c) <= SCALAR_BYTES ? m->calls[delivered].next
                                                         : next_work[delivered];
        if (delivered && needed)
            add_link(m, needed, index, LINK_RESULT);
    }
    map_free(&uses.by_address);
    free(next_drain);
    free(next_work);
}
