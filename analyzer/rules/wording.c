/* Puts a judged finding into words: its rule's own, or those of the framework that made the call.
 */
#include "rules/fetches.h"
#include "rules/sentences.h"

/* A sentence that names more lines cannot be read. */
enum { MOST_NAMED_LINES = 6 };
/* Each fix is held against this many races. A program with more has been told of enough. */
enum { MOST_GUARDED_RACES = 16 };

static phrase same_fix_sentence(const survey *run, const finding_list *findings, const finding *f,
                                wording *w)
{
    phrase lines = {0};
    size_t named = 0, others = 0;
    EACH (position, f->same_fix) {
        uint32_t other = findings->items[*position].example;
        if (run->m->sites.of_call[other] == run->m->sites.of_call[f->example] ||
            others++ >= MOST_NAMED_LINES)
            continue;
        add_related_call(w, ROLE_SAME_FIX, other);
        lines =
            phrase_of("%s%s%s", lines.text, named++ ? ", " : "", place_phrase(run->m, other).text);
    }
    if (others > named)
        lines = phrase_of("%s and %zu more lines", lines.text, others - named);
    return others ? phrase_of(" Do the same at %s; the gain is for all of them.", lines.text)
                  : lines;
}

static const char *caveat_of(const finding *f)
{
    if (f->is_covered)
        return " Another finding has the same remedy, and its gain includes this one's.";
    if (f->outside_timing && f->remedy != REMEDY_NONE)
        return " This is outside the loops that the program times, so it may be only set-up.";
    return "";
}

static bool removes_fence_of(const finding *f, const race *r)
{
    const edit_set fences = EDIT_PRELOADED | EDIT_REMOVED | EDIT_MORE_QUEUES | EDIT_URGENT;
    EACH (edit, f->edits)
        if ((edit->call == r->fence && edit->edits) ||
            (edit->edits & fences && edit->call > r->earlier.call && edit->call <= r->later.call))
            return true;
    return false;
}

static phrase race_sentence(const survey *run, const finding *f)
{
    size_t tried = 0;
    EACH (r, run->faults.races) {
        if (r->level < RACE_POSSIBLE || (r->timing != RAN_APART && !r->fence))
            continue;
        if (tried++ == MOST_GUARDED_RACES)
            break;
        if (removes_fence_of(f, r))
            return phrase_of(" First fix the race between %s and %s: this change removes a fence "
                             "that kept them apart, so the results could then be wrong.",
                             place_phrase(run->m, r->earlier.call).text,
                             place_phrase(run->m, r->later.call).text);
    }
    return (phrase){0};
}

wording word_finding(const survey *run, const finding_list *findings, const finding *f)
{
    wording w = {0};
    (f->repeats_fetch ? word_fetch : f->rule->word)(run, f, &w);
    const framework_advice *advice = f->repeats_fetch || f->remedy == REMEDY_NONE
                                         ? NULL
                                         : advice_for_call(run->m, f->rule->advice, f->example);
    if (advice && advice->action)
        w.action = advice->action;
    char *own_fix = w.fix;
    if (f->excuse) {
        w.action = f->excuse;
        w.fix = copy_string("None needed.");
    } else {
        w.fix = format_string("%s%s%s%s%s", advice ? advice->fix : own_fix,
                              same_fix_sentence(run, findings, f, &w).text,
                              w.assumption ? w.assumption : "", caveat_of(f),
                              race_sentence(run, f).text);
    }
    free(own_fix);
    return w;
}
