/* Aligns the ranks' clocks. A rank cannot leave a collective before another has entered it, nor
 * receive what has not been sent, which bounds the difference between their clocks. */
#include "result/job/job.h"

#include "common/map.h"

typedef struct {
    nanos least, most;     /* to add to its offset */
    VECTOR(nanos) by_ends; /* what would make it leave each collective with the other rank */
} evidence;

static void compare(evidence *seen, const job *j, const meeting *met, const attendance *own,
                    const attendance *other)
{
    nanos apart = j->members.items[other->member].offset - j->members.items[own->member].offset;
    const course_stop *mine = stop_of(j, own), *theirs = stop_of(j, other);
    if (met->synchronises || !strcmp(activity_of(j, own)->name, "Recv"))
        seen->least = MAX(seen->least, theirs->start + apart - mine->end);
    if (met->synchronises || !strcmp(activity_of(j, own)->name, "Send"))
        seen->most = MIN(seen->most, theirs->end + apart - mine->start);
    if (met->synchronises)
        PUSH(seen->by_ends, theirs->end + apart - mine->end);
}

/* `witness` goes by meeting: a rank in it whose clock is settled. */
static void gather(evidence *seen, const job *j, const member *who, const attendance **witness)
{
    *seen = (evidence){.least = INT64_MIN, .most = INT64_MAX};
    for (size_t index = 1; index <= who->course->entries.count; index++) {
        uint32_t at = who->entries[index].meeting;
        if (!at || !witness[at - 1])
            continue;
        attendance own = {.entry = &who->course->entries.items[index - 1],
                          .member = (uint32_t)(who - j->members.items)};
        compare(seen, j, &j->meetings.items[at - 1], &own, witness[at - 1]);
    }
}

/* Ranks on one host have one clock, which is better evidence than any collective. */
static nanos choose(evidence *seen, const member *on_same_host)
{
    nanos expected = on_same_host ? on_same_host->clock_error : 0;
    bool is_possible = expected >= seen->least && expected <= seen->most;
    if (seen->by_ends.count && !(on_same_host && is_possible)) {
        SORT(seen->by_ends, by_nanos);
        expected = seen->by_ends.items[seen->by_ends.count / 2];
    }
    /* Clocks that drift can leave no room between the bounds. */
    return seen->least > seen->most ? expected : MAX(seen->least, MIN(expected, seen->most));
}

static void become_witness(const job *j, uint32_t index, const attendance **witness,
                           index_list *queue, bool *is_queued)
{
    const member *who = &j->members.items[index];
    for (size_t entry = 1; entry <= who->course->entries.count; entry++) {
        uint32_t at = who->entries[entry].meeting;
        if (!at || witness[at - 1] || !j->meetings.items[at - 1].is_timed)
            continue;
        EACH (a, j->meetings.items[at - 1].present) {
            witness[at - 1] = a->member == index ? a : witness[at - 1];
            if (!is_queued[a->member])
                PUSH(*queue, a->member);
            is_queued[a->member] = true;
        }
    }
}

void clocks_align(job *j)
{
    const attendance **witness = NEW_ARRAY(const attendance *, j->meetings.count);
    bool *is_queued = NEW_ARRAY(bool, j->members.count);
    index_list queue = {0};
    map by_host = {0}; /* a member whose clock is settled, from 1 */
    for (uint32_t start = 0, done = 0; start < j->members.count; start++) {
        if (!is_queued[start])
            PUSH(queue, start);
        is_queued[start] = true;
        for (; done < queue.count; done++) {
            uint32_t index = queue.items[done];
            member *who = &j->members.items[index];
            uint64_t host = hash_text(1, who->process->host);
            uint64_t neighbour = who->process->host ? map_get(&by_host, host) : 0;
            evidence seen;
            gather(&seen, j, who, witness);
            who->clock_error = choose(&seen, neighbour ? &j->members.items[neighbour - 1] : NULL);
            who->offset += who->clock_error;
            free(seen.by_ends.items);
            map_put(&by_host, host, index + 1);
            become_witness(j, index, witness, &queue, is_queued);
        }
    }
    free(witness);
    free(is_queued);
    free(queue.items);
    map_free(&by_host);
}
