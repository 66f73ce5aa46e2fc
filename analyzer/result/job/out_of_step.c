/* Makes a finding of the rule `stuck` from the collective at which a job's ranks parted. */
#include "result/job/findings.h"

#include "common/text.h"
#include "result/job/parting.h"
#include "result/text.h"
#include "rules/hangs.h"

#include <inttypes.h>

/* A rank may be away this many times as long as any was before, and still come. */
enum { ABSENCE_ALLOWED = 2 };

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
    if (found->held_in) {
        PUSH(*sites, site_in_role(activity_of(j, found->held_in)->site, ROLE_OTHER));
        return phrase_of("Rank %" PRId64 " was itself waiting in the %s. The ranks wait in a "
                         "circle, so any of them may be at fault.",
                         stray->process->rank, collective_phrase(j, found->held_in).text);
    }
    phrase last = {0};
    if (own->entries.count) {
        attendance a = {.entry = &LAST(own->entries), .member = found->strays.items[0]};
        PUSH(*sites, site_in_role(activity_of(j, &a)->site, ROLE_OTHER));
        last = phrase_of(" Its last was the %s.", collective_phrase(j, &a).text);
    }
    return phrase_of("Rank %" PRId64 " %s.%s", stray->process->rank,
                     found->strays_died ? "had died"
                     : own->has_exited  ? "had exited"
                                        : "was still running",
                     last.text);
}

static void report(const job *j, const parting *found)
{
    const member *who = member_of(j, found->expected);
    arena *memory = &who->process->memory;
    rank_list ranks = {0}, inside = {0};
    EACH (index, found->strays)
        PUSH(ranks, j->members.items[*index].process->rank);
    size_t strays = 0; /* both are in the order of the members */
    EACH (a, found->met->present) {
        bool strayed = found->instead && strays < found->strays.count &&
                       found->strays.items[strays] == a->member;
        strays += strayed;
        if (!strayed)
            PUSH(inside, member_of(j, a)->process->rank);
    }
    phrase absent = ranks_phrase(ranks.items, ranks.count);
    if (found->held_in) {
        EACH (rank, inside)
            PUSH(ranks, *rank);
        SORT(ranks, by_nanos);
    }
    site_list sites = {0};
    PUSH(sites, site_in_role(activity_of(j, found->expected)->site, ROLE_CAUSE));
    phrase elsewhere = whereabouts(j, found, &sites);
    finding_result f = job_finding(who, "stuck", sites, ranks);
    bool may_come = !found->instead &&
                    !j->members.items[found->strays.items[0]].course->has_exited &&
                    found->waited / ABSENCE_ALLOWED < longest_absence(j, found);
    /* A job that is cancelled loses its ranks one by one too. */
    f.severity = may_come || found->strays_died ? SEVERITY_NOTE : SEVERITY_ERROR;
    f.confidence = CONFIDENCE_PROVEN;
    f.explains = true;
    f.variant = UINT64_MAX;
    /* It explains every rank's own stuck call, so it goes before them. */
    f.held = found->waited;
    EACH (other, j->members)
        EACH (own, other->process->findings)
            f.held = strcmp(own->rule, "stuck") ? f.held : MAX(f.held, own->held + 1);
    f.action = result_keep_text(memory, format_string("%s %s %.60s", absent.text,
                                                      found->strays_died ? "died before entering"
                                                      : may_come         ? "had not yet entered"
                                                                         : "never entered",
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
    f.fix = found->strays_died
                ? "Unless the job was cancelled, see that rank's output for why it died."
                : "All ranks must ask for the same collectives in the same order. Look for a "
                  "branch, an "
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

/* A mismatch says more than the absence that follows from it. */
void out_of_step_report(const job *j)
{
    parting absence = absence_find(j), mismatch = mismatch_find(j, &absence);
    const parting *found = mismatch.met ? &mismatch : &absence;
    if (found->met) {
        report(j, found);
        keep_whereabouts(j, found);
    }
    free(absence.strays.items);
    free(mismatch.strays.items);
}
