/* Aligns the ranks' clocks. A rank cannot leave a collective before another has entered it, nor
 * receive what has not been sent, which bounds the difference between their clocks. Clocks drift,
 * so a new difference is chosen whenever none fits all the bounds since the last one. */
#include "result/job/job.h"

#include "common/map.h"

/* What one meeting says about the time to add to a rank's offset. */
typedef struct {
    uint32_t stop;
    nanos least, most;
    bool ends_together;
    nanos by_ends; /* then: what would make it leave with the other rank */
    nanos slack;   /* how far that can move before the clocks must have drifted */
} clue;

typedef VECTOR(clue) clue_list;

static clue compare(const job *j, const meeting *met, const attendance *own,
                    const attendance *other)
{
    nanos apart = offset_at(j, other) - member_of(j, own)->offset;
    const course_stop *mine = stop_of(j, own), *theirs = stop_of(j, other);
    clue seen = {
        own->entry->stop, INT64_MIN, INT64_MAX, met->synchronises, theirs->end + apart - mine->end,
        INT64_MAX};
    /* A rank that is always late leaves wide bounds, in which drift would pass for transfer. */
    if (met->synchronises && !are_on_one_host(member_of(j, own), member_of(j, other)))
        seen.slack = MIN(mine->end - mine->start, theirs->end - theirs->start);
    if (met->synchronises || !strcmp(activity_of(j, own)->name, "Recv"))
        seen.least = theirs->start + apart - mine->end;
    if (met->synchronises || !strcmp(activity_of(j, own)->name, "Send"))
        seen.most = theirs->end + apart - mine->start;
    return seen;
}

static int by_stop(const void *left, const void *right)
{
    const clue *a = left, *b = right;
    return a->stop != b->stop ? COMPARE(a->stop, b->stop) : COMPARE(a->least, b->least);
}

/* `witness` goes by meeting: a rank in it whose clock is settled. */
static clue_list gather(const job *j, const member *who, const attendance **witness)
{
    clue_list clues = {0};
    for (size_t index = 1; index <= who->course->entries.count; index++) {
        uint32_t at = who->entries[index].meeting;
        if (!at || !witness[at - 1])
            continue;
        attendance own = {.entry = &who->course->entries.items[index - 1],
                          .member = (uint32_t)(who - j->members.items)};
        PUSH(clues, compare(j, &j->meetings.items[at - 1], &own, witness[at - 1]));
    }
    SORT(clues, by_stop);
    return clues;
}

/* For as many clues from `*next` on as agree. Ranks on one host have one clock, so what is expected
 * from that is better evidence than any collective. */
static nanos choose(const clue_list *clues, size_t *next, nanos expected, bool is_by_host)
{
    nanos least = INT64_MIN, most = INT64_MAX;
    VECTOR(nanos) by_ends = {0};
    for (size_t first = *next; *next < clues->count; ++*next) {
        const clue *seen = &clues->items[*next];
        bool has_drifted = by_ends.count && llabs(seen->by_ends - by_ends.items[0]) > seen->slack;
        if (*next > first && (has_drifted || MAX(least, seen->least) > MIN(most, seen->most)))
            break;
        least = MAX(least, seen->least);
        most = MIN(most, seen->most);
        if (seen->ends_together)
            PUSH(by_ends, seen->by_ends);
    }
    if (by_ends.count && !(is_by_host && expected >= least && expected <= most)) {
        SORT(by_ends, by_nanos);
        expected = by_ends.items[by_ends.count / 2];
    }
    free(by_ends.items);
    return MAX(least, MIN(expected, most));
}

static void settle(const job *j, member *who, const member *on_same_host,
                   const attendance **witness)
{
    clue_list clues = gather(j, who, witness);
    size_t stops = who->course->stops.count, next = 0;
    nanos error = on_same_host ? on_same_host->clock_error : 0;
    free(who->drift);
    who->drift = NEW_ARRAY(nanos, stops + 1);
    for (size_t stop = 0; stop <= stops;) {
        error = choose(&clues, &next, error, on_same_host && !next);
        for (; stop <= stops && (next == clues.count || stop < clues.items[next].stop); stop++)
            who->drift[stop] = error;
    }
    who->clock_error = who->drift[stops / 2];
    who->offset += who->clock_error;
    for (size_t stop = 0; stop <= stops; stop++)
        who->drift[stop] -= who->clock_error;
    free(clues.items);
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
    EACH (who, j->members)
        who->offset = who->process->origin_ns - j->members.items->process->origin_ns;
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
            settle(j, who, neighbour ? &j->members.items[neighbour - 1] : NULL, witness);
            map_put(&by_host, host, index + 1);
            become_witness(j, index, witness, &queue, is_queued);
        }
    }
    free(witness);
    free(is_queued);
    free(queue.items);
    map_free(&by_host);
}
