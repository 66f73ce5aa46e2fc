/* Matches each collective, send and receive across ranks. NCCL requires all members of a
 * communicator to issue its collectives in one order, so their numbers identify them. */
#include "result/job/job.h"

#include "common/map.h"

/* A kernel's first and last instructions, and the error of aligned clocks, take about this long. */
#define ARRIVAL_TOLERANCE MICROSECONDS(20)

/* Of a rank's time. It is what a replay's gains can be wrong by. */
enum { UNMATCHED_PERCENT = 10 };

/* A new array, by group. NCCL tells the rank in a communicator that was split from another only
 * when it is destroyed. Frameworks keep the job's order in those, so the members are counted
 * instead. */
static int64_t *ranks_in_groups(const job *j, const course *own, map *members_so_far)
{
    int64_t *ranks = NEW_ARRAY(int64_t, own->groups.count);
    EACH (group, own->groups) {
        uint64_t key = hash_mix(1, (uint64_t)group->hash), place = map_get(members_so_far, key);
        map_put(members_so_far, key, place + 1);
        ranks[group - own->groups.items] =
            group->rank >= 0 || lacks_ranks(j) ? group->rank : (int64_t)place;
    }
    return ranks;
}

static uint64_t series_of(const course *own, const course_entry *entry, int64_t rank)
{
    const char *function = own->activities.items[entry->activity].name;
    bool sends = !strcmp(function, "Send");
    uint64_t key = hash_mix(1, (uint64_t)own->groups.items[entry->group].hash);
    if (!sends && strcmp(function, "Recv") != 0)
        return key;
    if (rank < 0 || entry->peer < 0)
        return 0;
    return hash_mix(hash_mix(key, (uint64_t)(sends ? rank : entry->peer) + 1),
                    (uint64_t)(sends ? entry->peer : rank) + 1);
}

static int by_meeting(const attendance *a, const attendance *b)
{
    if (a->series != b->series)
        return COMPARE(a->series, b->series);
    return a->entry->sequence != b->entry->sequence
               ? COMPARE(a->entry->sequence, b->entry->sequence)
               : COMPARE(a->entry->repeat, b->entry->repeat);
}

static int by_meeting_then_member(const void *left, const void *right)
{
    const attendance *a = left, *b = right;
    int order = by_meeting(a, b);
    return order ? order : COMPARE(a->member, b->member);
}

static bool synchronises(const char *function)
{
    return !strncmp(function, "All", strlen("All")) || !strcmp(function, "ReduceScatter");
}

static void check_match(const job *j, meeting *met)
{
    const attendance *first = met->present.items;
    met->is_matched = met->is_timed = met->present.count > 1;
    EACH (a, met->present) {
        bool differs = first->entry->peer < 0 &&
                       strcmp(activity_of(j, a)->name, activity_of(j, first)->name) != 0;
        met->is_matched &=
            !differs && a->entry->left != NO_TIME && (a == first || a->member != a[-1].member);
        /* A rank without a stop may have been the one that the others waited for. */
        met->is_timed &= met->is_matched && a->entry->stop;
    }
}

void meetings_match(job *j)
{
    map members_so_far = {0};
    for (uint32_t index = 0; index < j->members.count; index++) {
        member *who = &j->members.items[index];
        who->entries = NEW_ARRAY(entry_state, who->course->entries.count + 1);
        int64_t *ranks = ranks_in_groups(j, who->course, &members_so_far);
        EACH (entry, who->course->entries) {
            attendance a = {series_of(who->course, entry, ranks[entry->group]), entry, index};
            if (a.series)
                PUSH(j->attendances, a);
        }
        free(ranks);
    }
    map_free(&members_so_far);
    SORT(j->attendances, by_meeting_then_member);
    EACH (a, j->attendances) {
        if (a == j->attendances.items || by_meeting(a - 1, a))
            PUSH(j->meetings, (meeting){.present = {a, 0},
                                        .synchronises = synchronises(activity_of(j, a)->name)});
        LAST(j->meetings).present.count++;
        const member *who = &j->members.items[a->member];
        who->entries[a->entry - who->course->entries.items + 1].meeting =
            (uint32_t)j->meetings.count;
    }
    EACH (met, j->meetings)
        check_match(j, met);
}

static void time_meeting(const job *j, meeting *met)
{
    met->last_arrival = NO_TIME;
    EACH (a, met->present) {
        nanos arrival = stop_of(j, a)->start + offset_at(j, a);
        met->last = arrival > met->last_arrival ? a->member : met->last;
        met->last_arrival = MAX(met->last_arrival, arrival);
    }
}

/* A small send, or the root of a broadcast, can finish before the other side has begun. */
static bool had_to_wait(const meeting *met, nanos end)
{
    return met->synchronises || met->last_arrival <= end + ARRIVAL_TOLERANCE;
}

static void split_stops(const job *j, member *who)
{
    const course *own = who->course;
    who->stops = NEW_ARRAY(stop_state, own->stops.count + 2);
    for (uint32_t index = 1; index <= own->entries.count; index++) {
        entry_state *entry = &who->entries[index];
        const meeting *met = entry->meeting ? &j->meetings.items[entry->meeting - 1] : NULL;
        if (!met || !met->is_timed)
            continue;
        uint32_t at = own->entries.items[index - 1].stop;
        const course_stop *stop = &own->stops.items[at - 1];
        stop_state *state = &who->stops[at];
        who->is_tied = true;
        entry->next = state->first_entry;
        state->first_entry = index;
        nanos offset = who->offset + who->drift[at];
        entry->waits = had_to_wait(met, stop->end + offset);
        nanos waited = MIN(met->last_arrival - offset, stop->end) - stop->start;
        if (entry->waits && waited > state->waited) {
            state->waited = waited;
            state->last = met->last;
        }
    }
}

typedef struct {
    int64_t bytes;
    nanos time; /* from the start of its send to the end of its receive */
    meeting *met;
    bool was_awaited;
} message;

static int by_size_then_time(const void *left, const void *right)
{
    const message *a = left, *b = right;
    if (a->bytes != b->bytes)
        return COMPARE(a->bytes, b->bytes);
    return a->was_awaited != b->was_awaited ? COMPARE(b->was_awaited, a->was_awaited)
                                            : COMPARE(a->time, b->time);
}

/* A late receiver hides how long its message took, so the awaited ones of that size must tell. */
static void estimate_latencies(job *j)
{
    VECTOR(message) messages = {0};
    EACH (met, j->meetings) {
        const attendance *from = met->present.items, *to = from + 1;
        if (!met->is_timed || from->entry->peer < 0)
            continue;
        if (strcmp(activity_of(j, from)->name, "Send") != 0)
            from++, to--;
        nanos sent = stop_of(j, from)->start + offset_at(j, from);
        nanos received = stop_of(j, to)->end + offset_at(j, to);
        met->sender = sent < met->last_arrival ? from : NULL;
        /* A receive in a group also lasts until the group's other peers have come. */
        nanos transfer = stop_of(j, to)->end - stop_of(j, to)->start -
                         member_of(j, to)->stops[to->entry->stop].waited;
        PUSH(messages, (message){from->entry->bytes, met->sender ? received - sent : transfer, met,
                                 !met->sender});
    }
    SORT(messages, by_size_then_time);
    const message *first = messages.items;
    size_t awaited = 0;
    EACH (each, messages) {
        if (each->bytes != first->bytes) {
            first = each;
            awaited = 0;
        }
        awaited += each->was_awaited;
        if (!each->was_awaited && awaited)
            each->met->latency = MIN(each->time, first[awaited / 2].time);
    }
    free(messages.items);
}

static nanos unmatched_time(const job *j, const member *who)
{
    const course *own = who->course;
    bool *is_matched = NEW_ARRAY(bool, own->stops.count + 1);
    for (size_t index = 1; index <= own->entries.count; index++) {
        uint32_t at = who->entries[index].meeting;
        is_matched[own->entries.items[index - 1].stop] |=
            at && j->meetings.items[at - 1].is_matched;
    }
    nanos sum = 0;
    EACH (stop, own->stops)
        if (!is_matched[stop - own->stops.items + 1] &&
            stop->start + who->offset >= j->common.start &&
            stop->end + who->offset <= j->common.end)
            sum += stop->end - stop->start;
    free(is_matched);
    return sum;
}

bool meetings_cover_the_job(const job *j)
{
    EACH (who, j->members)
        if (unmatched_time(j, who) > (j->common.end - j->common.start) / 100 * UNMATCHED_PERCENT)
            return false;
    return j->timed_meetings;
}

void meetings_time(job *j)
{
    EACH (met, j->meetings) {
        if (met->is_timed)
            time_meeting(j, met);
        j->timed_meetings += met->is_timed;
    }
    EACH (who, j->members)
        split_stops(j, who);
    estimate_latencies(j);
}
