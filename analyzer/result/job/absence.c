/* Finds the ranks that others waited for in vain. One that hangs holds up its neighbours, and they
 * theirs, so a rank that is itself waiting for another is not at fault. */
#include "result/job/parting.h"

#include "common/map.h"
#include "rules/hangs.h"

typedef struct {
    const attendance *last_seen; /* in the latest series that has it */
    const attendance *held_in;   /* its last long stay in a meeting that lacks a rank */
    bool awaits_a_stray;         /* and not a rank of which nothing is known */
} whereabouts;

typedef struct {
    const job *j;
    whereabouts *of_member;
    map group_sizes; /* by hash */
    VECTOR(parting) absences;
} search;

static const course_group *group_of(const job *j, const attendance *a)
{
    return &member_of(j, a)->course->groups.items[a->entry->group];
}

/* A communicator that was split from another may not tell its size. */
static map find_group_sizes(const job *j)
{
    map sizes = {0};
    EACH (who, j->members)
        EACH (group, who->course->groups)
            map_put(&sizes, hash_mix(1, (uint64_t)group->hash),
                    map_get(&sizes, hash_mix(1, (uint64_t)group->hash)) + 1);
    return sizes;
}

static bool lacks_a_rank(const search *s, const meeting *met)
{
    const attendance *any = met->present.items;
    const course_group *group = group_of(s->j, any);
    int64_t counted = (int64_t)map_get(&s->group_sizes, hash_mix(1, (uint64_t)group->hash));
    int64_t size = group->size > 0 ? group->size : MAX(2, counted);
    return (int64_t)met->present.count < (any->entry->peer >= 0 ? 2 : size);
}

static bool is_expected_in(const job *j, const attendance *a, const member *who)
{
    EACH (group, who->course->groups)
        if (group->hash == group_of(j, a)->hash &&
            (a->entry->peer < 0 || group->rank == a->entry->peer))
            return true;
    return false;
}

static nanos left_at(const job *j, const attendance *a)
{
    return entered_at(j, a) + time_inside(j, a);
}

static bool died_before(const job *j, const attendance *a, const member *who)
{
    return who->course->has_died &&
           who->course->recorded_until + who->offset < entered_at(j, a) + STUCK_AFTER;
}

/* Whether its trace shows that it did not come, and not merely that it was recorded at another
 * time. `before` is its last entry in that series, or NULL. */
static bool stayed_away(const job *j, const attendance *a, const member *who,
                        const attendance *before)
{
    const course *own = who->course;
    nanos entered = entered_at(j, a) - who->offset;
    nanos not_before = before ? before->entry->entered : own->is_imported ? NO_TIME : 0;
    if (own->recorded_until == NO_TIME || own->is_counted ||
        own->recorded_from > MAX(not_before, entered - STUCK_AFTER))
        return false;
    if (own->has_exited)
        return true;
    if (died_before(j, a, who))
        return own->recorded_until + who->offset + STUCK_AFTER <= left_at(j, a);
    /* One that is still entering others is only behind. */
    return entered + STUCK_AFTER <= own->recorded_until &&
           (!own->entries.count || LAST(own->entries).entered + STUCK_AFTER <= own->recorded_until);
}

/* A course has only its last entries, so a rank that is absent from a meeting skipped it only if it
 * is absent from all later ones too. */
static index_list find_strays(const search *s, const meeting *met, const attendance *waiter)
{
    index_list strays = {0};
    for (uint32_t index = 0; index < s->j->members.count; index++) {
        const member *who = &s->j->members.items[index];
        const attendance *seen = s->of_member[index].last_seen;
        seen = seen && seen->series == waiter->series ? seen : NULL;
        if ((!seen || seen < met->present.items) && is_expected_in(s->j, waiter, who) &&
            stayed_away(s->j, waiter, who, seen))
            PUSH(strays, index);
    }
    return strays;
}

/* Returns the rank that stayed longest, if any stayed long. */
static const attendance *note_waits(search *s, const meeting *met)
{
    const attendance *longest = NULL;
    EACH (a, met->present) {
        if (time_inside(s->j, a) < STUCK_AFTER)
            continue;
        const attendance **held_in = &s->of_member[a->member].held_in;
        if (!*held_in || left_at(s->j, a) > left_at(s->j, *held_in))
            *held_in = a;
        if (!longest || time_inside(s->j, a) > time_inside(s->j, longest))
            longest = a;
    }
    return longest;
}

static void search_series(search *s, const meeting *first, const meeting *end)
{
    for (const meeting *met = first; met < end; met++)
        EACH (a, met->present)
            s->of_member[a->member].last_seen = a;
    index_list strays = {0};
    for (const meeting *met = first; met < end; met++) {
        const attendance *waiter = lacks_a_rank(s, met) ? note_waits(s, met) : NULL;
        if (!waiter || waiter->entry->repeat || strays.count)
            continue;
        strays = find_strays(s, met, waiter);
        if (!strays.count)
            continue;
        PUSH(s->absences, (parting){met, waiter, strays, .waited = time_inside(s->j, waiter)});
        EACH (a, met->present)
            s->of_member[a->member].awaits_a_stray = true;
    }
}

static bool was_held_up(const search *s, const parting *found, uint32_t index)
{
    const attendance *held_in = s->of_member[index].held_in;
    return held_in && !s->j->members.items[index].course->has_exited &&
           left_at(s->j, held_in) >= entered_at(s->j, found->expected) + STUCK_AFTER;
}

/* With a new list of strays, which may be empty. A death explains whatever the others did next. */
static parting narrow_down(const search *s, parting found)
{
    index_list all = found.strays;
    found.strays = (index_list){0};
    EACH (index, all)
        found.strays_died |= died_before(s->j, found.expected, &s->j->members.items[*index]);
    EACH (index, all)
        if (found.strays_died ? died_before(s->j, found.expected, &s->j->members.items[*index])
                              : !was_held_up(s, &found, *index))
            PUSH(found.strays, *index);
    return found;
}

/* Where every absent rank waits too, they wait in a circle, unless the chain leaves the traces. */
static parting find_circle(const search *s)
{
    parting first = {0};
    EACH (each, s->absences) {
        EACH (index, each->strays)
            if (!s->of_member[*index].awaits_a_stray)
                return (parting){0};
        first = parted_earlier(s->j, each, &first) ? *each : first;
    }
    index_list strays = {0};
    EACH (index, first.strays) {
        first.held_in = first.held_in ? first.held_in : s->of_member[*index].held_in;
        PUSH(strays, *index);
    }
    first.strays = strays;
    return first;
}

parting absence_find(const job *j)
{
    search s = {j, NEW_ARRAY(whereabouts, j->members.count), find_group_sizes(j), {0}};
    for (size_t at = 0, end; at < j->meetings.count; at = end) {
        end = end_of_series(j, at);
        search_series(&s, &j->meetings.items[at], &j->meetings.items[end]);
    }
    parting first = {0};
    EACH (each, s.absences) {
        parting found = narrow_down(&s, *each);
        bool is_better = found.strays.count && parted_earlier(j, &found, &first);
        free(is_better ? first.strays.items : found.strays.items);
        first = is_better ? found : first;
    }
    first = first.met ? first : find_circle(&s);
    EACH (each, s.absences)
        free(each->strays.items);
    free(s.absences.items);
    free(s.of_member);
    map_free(&s.group_sizes);
    return first;
}
