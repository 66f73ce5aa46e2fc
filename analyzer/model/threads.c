/* Infers how threads waited for each other. Joins, condition variables and the driver's own locks
 * make no CUDA call, so only the timestamps show them. Without these links a thread that waits for
 * its workers would look busy, and no fix in the workers would seem to pay. */
#include "model/model.h"

/* A woken thread gets a core within about one of the scheduler's time slices. */
#define WAKE_UP MILLISECONDS(2)
/* Only the threads that called last are looked at, which keeps the pass linear. */
enum { RECENT_THREADS = 64 };

typedef struct {
    uint32_t calls[RECENT_THREADS]; /* each one's last call */
    size_t count;
} recent_threads;

static void remember(recent_threads *recent, const model *m, uint32_t index)
{
    size_t oldest = 0;
    for (size_t i = 0; i < recent->count; i++) {
        if (recent->calls[i] == previous_call(m, index)) {
            recent->calls[i] = index;
            return;
        }
        oldest = recent->calls[i] < recent->calls[oldest] ? i : oldest;
    }
    recent->calls[recent->count < RECENT_THREADS ? recent->count++ : oldest] = index;
}

/* The thread's last call that had returned by then, unless it only looked at the GPU's progress.
 * A watchdog does that at a pace of its own, and nobody waits for it. */
static uint32_t returned_by(const model *m, uint32_t last, nanos time)
{
    const call *calls = m->t->calls.items;
    uint32_t index = calls[last].end <= time ? last : previous_call(m, last);
    bool only_looked = kind_has(calls[index].kind, KIND_QUERIES) && !hold_of(m, index);
    return index && !only_looked && calls[index].result != RESULT_NOT_READY ? index : 0;
}

static void link_hand_offs(link_table *hand_offs, const model *m, const recent_threads *recent,
                           uint32_t index)
{
    const call *calls = m->t->calls.items;
    const call *c = &calls[index];
    uint32_t previous = previous_call(m, index);
    if (previous &&
        (c->start - calls[previous].end < NORMAL_LATENCY || m->holds.calls[index].polls))
        return;
    uint32_t sources[RECENT_THREADS];
    size_t count = 0;
    uint32_t latest = 0;
    for (size_t i = 0; i < recent->count; i++) {
        uint32_t source = returned_by(m, recent->calls[i], c->start);
        if (!source || calls[source].thread == c->thread ||
            (previous && calls[source].end <= calls[previous].end))
            continue;
        /* A thread that goes straight on was not handing anything over, unless it was waiting. */
        uint32_t resumed = next_call(m, source);
        if (previous && resumed && calls[resumed].start < c->end && !hold_of(m, source))
            continue;
        sources[count++] = source;
        latest = !latest || calls[source].end > calls[latest].end ? source : latest;
    }
    if (!latest)
        return;
    nanos delay = c->start - calls[latest].end;
    if (!previous)
        links_add(hand_offs, index, latest);
    else if (delay <= WAKE_UP && !is_most_of(delay, c->start - calls[previous].end))
        for (size_t i = 0; i < count; i++)
            links_add(hand_offs, index, sources[i]);
}

static bool takes_driver_lock(const model *m, uint32_t index)
{
    return m->holds.calls[index].loads || hold_of(m, index) == HOLD_DRAIN ||
           kind_has(m->t->calls.items[index].kind, KIND_TAKES_LOCK);
}

/* A call that is normally quick, and instead lasted until just after a lock holder returned. */
static void link_lock(link_table *locks, const model *m, const recent_threads *recent,
                      uint32_t index)
{
    const call *calls = m->t->calls.items;
    const call *c = &calls[index];
    if (c->end - c->start < HOST_WORK || hold_of(m, index))
        return;
    uint32_t holder = 0;
    for (size_t i = 0; i < recent->count; i++) {
        uint32_t other = recent->calls[i];
        nanos stalled = calls[other].end - c->start;
        if (calls[other].thread != c->thread && takes_driver_lock(m, other) &&
            is_most_of(stalled, c->end - c->start) && calls[other].end < c->end + NORMAL_LATENCY &&
            (!holder || calls[other].end > calls[holder].end))
            holder = other;
    }
    if (holder)
        links_add(locks, index, holder);
}

thread_waits thread_waits_find(const model *m)
{
    thread_waits waits = {0};
    recent_threads recent = {0};
    EACH_ROW (index, m->t->calls) {
        link_hand_offs(&waits.hand_offs, m, &recent, index);
        link_lock(&waits.locks, m, &recent, index);
        remember(&recent, m, index);
    }
    links_finish(&waits.hand_offs, m->t);
    links_finish(&waits.locks, m->t);
    return waits;
}
