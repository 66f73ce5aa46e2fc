/* A profile's collectives have a framework's numbers, or are counted from wherever it began. Either
 * can pair each collective with one of another step, which would pass for an error of a clock. */
#include "result/job/job.h"

static bool is_doubtful(const job *j, const attendance *a)
{
    const member *who = member_of(j, a);
    return who->course->is_counted || who->course->is_imported ||
           (a->entry->repeat && (who->process->has_windows || who->process->dropped_records));
}

static bool is_same_request(const job *j, const attendance *a, const attendance *b)
{
    /* A framework gives the sizes of each rank's own tensors, of which only these must be equal. */
    bool is_sized = a->entry->peer >= 0 || !strcmp(activity_of(j, a)->name, "AllReduce");
    return (a->entry->peer >= 0 || !strcmp(activity_of(j, a)->name, activity_of(j, b)->name)) &&
           (!is_sized || a->entry->bytes == b->entry->bytes ||
            MIN(a->entry->bytes, b->entry->bytes) < 0);
}

static bool requests_differ(const job *j, const meeting *first, const meeting *end)
{
    size_t most = 0;
    for (const meeting *met = first; met < end; met++) {
        most = MAX(most, met->present.count);
        EACH (a, met->present)
            if (!is_same_request(j, a, met->present.items))
                return true;
    }
    /* Counts that end differently may as well have begun differently. */
    return member_of(j, first->present.items)->course->is_counted && end[-1].present.count < most;
}

static nanos correction_at(const job *j, const attendance *a)
{
    return member_of(j, a)->clock_error + member_of(j, a)->drift[a->entry->stop];
}

/* The clocks of two hosts can differ by any time, but then mere counting cannot be trusted. */
static bool is_a_step_apart(const job *j, const attendance *a, const attendance *b)
{
    const member *one = member_of(j, a), *other = member_of(j, b);

    bool trusts_clocks = one->course->is_counted || a->entry->repeat || are_on_one_host(one, other);
    return trusts_clocks && one->process->steps.count &&
           llabs(correction_at(j, a) - correction_at(j, b)) > one->process->steps.mean / 2;
}

static bool times_differ(const job *j, const meeting *first, const meeting *end)
{
    for (const meeting *met = first; met < end; met++)
        EACH (a, met->present)
            if (met->is_timed && is_a_step_apart(j, a, met->present.items))
                return true;
    return false;
}

static bool reject(job *j, bool is_wrong(const job *, const meeting *, const meeting *))
{
    bool rejects_any = false;
    for (size_t at = 0, end; at < j->meetings.count; at = end) {
        end = end_of_series(j, at);
        meeting *all = j->meetings.items;
        bool has_doubts = false;
        for (size_t each = at; each < end; each++)
            EACH (a, all[each].present)
                has_doubts |= is_doubtful(j, a);
        if (!has_doubts || !is_wrong(j, all + at, all + end))
            continue;
        rejects_any = true;
        for (size_t each = at; each < end; each++)
            all[each].is_matched = all[each].is_timed = false;
    }
    return rejects_any;
}

void numbering_check_and_align(job *j)
{
    reject(j, requests_differ);
    clocks_align(j);
    if (reject(j, times_differ))
        clocks_align(j);
}
