/* Finds the collective at which a job's ranks parted: one that some of them never entered, or in
 * place of which they entered another. It becomes a finding of the rule `stuck`. */
#include "result/job/findings.h"

#include "common/map.h"
#include "common/text.h"
#include "result/text.h"
#include "rules/hangs.h"

#include <inttypes.h>

/* A rank may be away this many times as long as any was before, and still come. */
enum { ABSENCE_ALLOWED = 2 };

typedef struct {
    const meeting *met;
    const attendance *expected; /* a rank that did what the program meant to */
    index_list strays;          /* members */
    const attendance *instead;  /* what one of those entered; NULL if they entered nothing */
    nanos waited;
} parting;

static const member *member_of(const job *j, const attendance *a)
{
    return &j->members.items[a->member];
}

static const course_group *group_of(const job *j, const attendance *a)
{
    return &member_of(j, a)->course->groups.items[a->entry->group];
}

static nanos time_inside(const job *j, const attendance *a)
{
    const course *own = member_of(j, a)->course;
    nanos left = a->entry->left != NO_TIME ? a->entry->left : own->recorded_until;
    return left == NO_TIME ? 0 : left - a->entry->entered;
}

static bool is_expected_in(const job *j, const attendance *a, const member *who)
{
    EACH (group, who->course->groups)
        if (group->hash == group_of(j, a)->hash &&
            (a->entry->peer < 0 || group->rank == a->entry->peer))
            return true;
    return false;
}

/* Whether its trace shows that it did not come, and not merely that it was recorded too briefly. */
static bool stayed_away(const job *j, const attendance *a, const member *who)
{
    const course *own = who->course;
    nanos entered = a->entry->entered + member_of(j, a)->offset - who->offset;
    if (own->recorded_until == NO_TIME || own->is_counted ||
        (!own->has_exited && own->recorded_until < entered + STUCK_AFTER))
        return false;
    /* One that is still entering others is only behind. */
    return !own->entries.count || own->has_exited ||
           LAST(own->entries).entered + STUCK_AFTER <= own->recorded_until;
}

/* Among the meetings of one series. A course has only its last entries, so a rank that is absent
 * from a meeting skipped it only if it is absent from all later ones too. */
static parting find_absence(const job *j, const meeting *first, const meeting *end)
{
    const meeting **last_seen = NEW_ARRAY(const meeting *, j->members.count);
    for (const meeting *met = first; met < end; met++)
        EACH (a, met->present)
            last_seen[a->member] = met;
    parting found = {0};
    for (const meeting *met = first; met < end && !found.met; met++) {
        const attendance *longest = met->present.items;
        EACH (a, met->present)
            longest = time_inside(j, a) > time_inside(j, longest) ? a : longest;
        if (time_inside(j, longest) < STUCK_AFTER || longest->entry->repeat)
            continue;
        for (uint32_t index = 0; index < j->members.count; index++) {
            const member *who = &j->members.items[index];
            if ((!last_seen[index] || last_seen[index] < met) && is_expected_in(j, longest, who) &&
                stayed_away(j, longest, who))
                PUSH(found.strays, index);
        }
        if (found.strays.count)
            found = (parting){met, longest, found.strays, NULL, time_inside(j, longest)};
    }
    free(last_seen);
    return found;
}

static uint64_t signature_of(const job *j, const attendance *a, bool with_site)
{
    const course_activity *asked = activity_of(j, a);
    uint64_t key = hash_mix(hash_text(1, asked->name), (uint64_t)a->entry->bytes);
    return with_site ? hash_text(key, place_of_site(&asked->site).text) : key;
}

static bool all_agree(const job *j, const meeting *met, bool with_site)
{
    uint64_t first = signature_of(j, met->present.items, with_site);
    EACH (a, met->present)
        if (signature_of(j, a, with_site) != first)
            return false;
    return true;
}

/* How many of the collectives before the two are the same, up to a few steps' worth. */
static size_t common_history(const job *j, const meeting *first, const meeting *a, const meeting *b)
{
    size_t length = 0;
    while (length < LONGEST_SEARCH && a-- > first &&
           signature_of(j, a->present.items, true) == signature_of(j, (--b)->present.items, true))
        length++;
    return length;
}

/* What came next at the same point of an earlier lap is what was meant. With no such lap, it is
 * what most ranks did; and of two that differ, what the one that got further in the end did. */
static const attendance *find_expected(const job *j, const meeting *first, const meeting *met)
{
    uint64_t meant = 0;
    size_t longest = 0;
    for (const meeting *earlier = met - MIN(met - first, LONGEST_SEARCH); earlier < met;
         earlier++) {
        size_t length = common_history(j, first, earlier, met);
        if (length >= MAX(1, longest)) {
            longest = length;
            meant = signature_of(j, earlier->present.items, true);
        }
    }
    map votes = {0};
    const attendance *expected = met->present.items;
    EACH (a, met->present) {
        uint64_t key = signature_of(j, a, true);
        map_put(&votes, key, map_get(&votes, key) + (key == meant ? met->present.count + 1 : 1));
        if (map_get(&votes, key) > map_get(&votes, signature_of(j, expected, true)))
            expected = a;
    }
    map_free(&votes);
    return expected;
}

/* Ranks may rightly ask for one collective from different lines, so lines count only if they had
 * agreed until then, and the job hung. */
static parting find_mismatch(const job *j, const meeting *first, const meeting *end, bool has_hung)
{
    bool lines_agreed = true;
    for (const meeting *met = first; met < end; met++) {
        const attendance *any = met->present.items;
        if (any->entry->peer >= 0 || member_of(j, any)->course->is_counted)
            break;
        bool by_line = has_hung && lines_agreed && met - first > 1;
        if (all_agree(j, met, by_line)) {
            lines_agreed &= !has_hung || by_line || all_agree(j, met, true);
            continue;
        }
        parting found = {.met = met, .expected = find_expected(j, first, met)};
        EACH (a, met->present) {
            found.waited = MAX(found.waited, time_inside(j, a));
            if (signature_of(j, a, by_line) != signature_of(j, found.expected, by_line)) {
                PUSH(found.strays, a->member);
                found.instead = found.instead ? found.instead : a;
            }
        }
        return found;
    }
    return (parting){0};
}

static nanos longest_absence(const job *j, const parting *found)
{
    nanos longest = 0;
    const course *own = member_of(j, found->expected)->course;
    for (const course_entry *entry = own->entries.items + 1; entry < found->expected->entry;
         entry++)
        longest = MAX(longest, entry->entered - entry[-1].entered);
    return longest;
}

static phrase collective_phrase(const job *j, const attendance *a)
{
    const course_activity *asked = activity_of(j, a);
    phrase place = place_of_site(&asked->site);
    return phrase_of("%.60s%s%s%s%s", asked->name, a->entry->bytes >= 0 ? " of " : "",
                     a->entry->bytes >= 0 ? bytes_text((uint64_t)a->entry->bytes).text : "",
                     place.text[0] ? " at " : "", place.text);
}

static phrase whereabouts(const job *j, const parting *found, site_list *sites)
{
    const member *stray = &j->members.items[found->strays.items[0]];
    const course *own = stray->course;
    if (found->instead) {
        PUSH(*sites, site_in_role(activity_of(j, found->instead)->site, ROLE_OTHER));
        return phrase_of("Rank %" PRId64 " entered the %s in its place.", stray->process->rank,
                         collective_phrase(j, found->instead).text);
    }
    phrase last = {0};
    if (own->entries.count) {
        attendance a = {.entry = &LAST(own->entries), .member = found->strays.items[0]};
        PUSH(*sites, site_in_role(activity_of(j, &a)->site, ROLE_OTHER));
        last = phrase_of(" Its last was the %s.", collective_phrase(j, &a).text);
    }
    return phrase_of("Rank %" PRId64 " %s.%s", stray->process->rank,
                     own->has_exited ? "had exited" : "was still running", last.text);
}

static void report(const job *j, const parting *found)
{
    const member *who = member_of(j, found->expected);
    arena *memory = &who->process->memory;
    rank_list ranks = {0}, inside = {0};
    EACH (index, found->strays)
        PUSH(ranks, j->members.items[*index].process->rank);
    EACH (a, found->met->present)
        if (signature_of(j, a, true) == signature_of(j, found->expected, true) || !found->instead)
            PUSH(inside, member_of(j, a)->process->rank);
    site_list sites = {0};
    PUSH(sites, site_in_role(activity_of(j, found->expected)->site, ROLE_CAUSE));
    phrase elsewhere = whereabouts(j, found, &sites);
    finding_result f = job_finding(who, "stuck", sites, ranks);
    bool may_come = !found->instead &&
                    !j->members.items[found->strays.items[0]].course->has_exited &&
                    found->waited / ABSENCE_ALLOWED < longest_absence(j, found);
    f.severity = may_come ? SEVERITY_NOTE : SEVERITY_ERROR;
    f.confidence = CONFIDENCE_PROVEN;
    f.explains = true;
    f.variant = UINT64_MAX;
    /* It explains every rank's own stuck call, so it goes before them. */
    f.held = found->waited;
    EACH (other, j->members)
        EACH (own, other->process->findings)
            f.held = strcmp(own->rule, "stuck") ? f.held : MAX(f.held, own->held + 1);
    f.action = result_keep_text(
        memory, format_string("%s %s %.60s", ranks_phrase(ranks.items, ranks.count).text,
                              may_come ? "had not yet entered" : "never entered",
                              activity_of(j, found->expected)->name));
    phrase present = ranks_phrase(inside.items, inside.count);
    present.text[0] = 'R';
    f.message = result_keep_text(
        memory,
        format_string(
            "%s entered the %s, number %" PRId64 " %s%s. %s", present.text,
            collective_phrase(j, found->expected).text, found->expected->entry->sequence + 1,
            found->expected->entry->peer < 0 ? "of its communicator" : "between these two ranks",
            found->waited < STUCK_AFTER
                ? ""
                : phrase_of(", and stayed in it for %s", duration_text(found->waited).text).text,
            elsewhere.text));
    f.fix = "All ranks must ask for the same collectives in the same order. Look for a branch, an "
            "exception, or a loop whose length differs between ranks, as with uneven data.";
    job_finding_add(who, f);
    free(inside.items);
}

static void keep_whereabouts(const job *j, const parting *found)
{
    rank_result *ranks = (rank_result *)j->result->ranks.items;
    EACH (a, found->met->present) {
        ranks[a->member].parted = PARTED_INSIDE;
        ranks[a->member].parted_in = a->entry;
    }
    EACH (index, found->strays)
        ranks[*index].parted = found->instead ? PARTED_ELSEWHERE : PARTED_ABSENT;
}

static nanos entered_at(const job *j, const parting *found)
{
    return found->expected->entry->entered + member_of(j, found->expected)->offset;
}

/* Later partings follow from the first, and a mismatch says more than an absence. */
static void keep_first(const job *j, parting *first, parting found)
{
    bool is_better =
        found.met &&
        (!first->met || (!first->instead && found.instead) ||
         (!first->instead == !found.instead && entered_at(j, &found) < entered_at(j, first)));
    free(is_better ? first->strays.items : found.strays.items);
    *first = is_better ? found : *first;
}

void out_of_step_report(const job *j)
{
    parting first = {0};
    const meeting *all = j->meetings.items;
    for (size_t begin = 0, end = 0; begin < j->meetings.count; begin = end) {
        while (end < j->meetings.count &&
               all[end].present.items->series == all[begin].present.items->series)
            end++;
        parting absence = find_absence(j, all + begin, all + end);
        bool has_hung = absence.met;
        for (size_t at = begin; at < end; at++)
            EACH (a, all[at].present)
                has_hung |= a->entry->left == NO_TIME && !a->entry->repeat &&
                            !member_of(j, a)->course->has_exited &&
                            time_inside(j, a) >= STUCK_AFTER && at + 1 == end;
        keep_first(j, &first, absence);
        keep_first(j, &first, find_mismatch(j, all + begin, all + end, has_hung));
    }
    if (first.met) {
        report(j, &first);
        keep_whereabouts(j, &first);
    }
    free(first.strays.items);
}
