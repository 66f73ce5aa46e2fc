#include "result/comparison.h"

#include "common/map.h"
#include "common/text.h"
#include "rules/significance.h"

enum {
    /* Amounts of work within this share of each other are the same work. */
    SAME_WORK_PERCENT = 10,
    /* The warm-up that is left out can be this many laps longer in one of two like runs. */
    WARM_UP_LAPS = 2
};

const char *const change_kind_names[] = {[CHANGE_FIXED] = "fixed",
                                         [CHANGE_NEW] = "new",
                                         [CHANGE_CHANGED] = "changed",
                                         [CHANGE_UNCHANGED] = "unchanged"};

/* One run's findings, while they are being paired with the other's. */
typedef struct {
    finding_results findings;
    map by_id, by_place;             /* a place in `findings`, from 1 */
    const finding_result **partners; /* by finding */
} pairing_side;

static uint64_t id_key(const finding_result *f)
{
    return hash_text(0, f->id);
}

/* The two runs may have been built in different folders, so only the file's name counts. */
static uint64_t place_key(const finding_result *f)
{
    const site_result *cause = finding_cause(f);
    if (!cause->file)
        return id_key(f);
    uint64_t file = hash_text(hash_text(f->variant, f->rule), base_name(cause->file));
    return hash_text(hash_mix(file, (uint64_t)cause->line), cause->function);
}

static pairing_side side_of(finding_results findings)
{
    pairing_side side = {.findings = findings,
                         .partners = NEW_ARRAY(const finding_result *, findings.count)};
    for (size_t i = 0; i < findings.count; i++) {
        map_put(&side.by_id, id_key(&findings.items[i]), i + 1);
        map_put(&side.by_place, place_key(&findings.items[i]), i + 1);
    }
    return side;
}

static void side_free(pairing_side *side)
{
    map_free(&side->by_id);
    map_free(&side->by_place);
    free(side->partners);
}

static const finding_result **partner_of(const pairing_side *side, const finding_result *f)
{
    return &side->partners[f - side->findings.items];
}

/* NULL unless the key names a finding that has no partner yet. */
static const finding_result *unpaired(const pairing_side *side, const map *index, uint64_t key)
{
    size_t position = map_get(index, key);
    return position && !side->partners[position - 1] ? &side->findings.items[position - 1] : NULL;
}

static const finding_result *unpaired_with_id_of(const pairing_side *side, const finding_result *f)
{
    return unpaired(side, &side->by_id, id_key(f));
}

static bool pair_up(pairing_side *earlier, const finding_result *was, pairing_side *later,
                    const finding_result *now)
{
    if (!now || *partner_of(earlier, was))
        return false;
    *partner_of(earlier, was) = now;
    *partner_of(later, now) = was;
    return true;
}

/* An id numbers the like calls in a function, so adding or removing one renumbers those after it.
 * Where that has left an id without a partner, the line is the better guide. */
static void pair_findings(pairing_side *earlier, pairing_side *later)
{
    for (bool progress = true; progress;) {
        progress = false;
        EACH (was, earlier->findings) {
            const finding_result *now = unpaired(later, &later->by_place, place_key(was));
            if (now && !(unpaired_with_id_of(later, was) && unpaired_with_id_of(earlier, now)))
                progress |= pair_up(earlier, was, later, now);
        }
    }
    EACH (was, earlier->findings)
        pair_up(earlier, was, later, unpaired_with_id_of(later, was));
}

static change_kind change_between(const finding_result *was, const finding_result *now)
{
    if (!now)
        return CHANGE_FIXED;
    nanos moved = llabs(known_or_zero(was->most_gain) - known_or_zero(now->most_gain));
    bool changed = was->severity != now->severity || was->count != now->count ||
                   moved > significant_part(was->span_of_most_gain);
    return changed ? CHANGE_CHANGED : CHANGE_UNCHANGED;
}

static bool is_gone(const finding_result *was, const finding_result *now)
{
    return !now || (was->severity != SEVERITY_NOTE && now->severity == SEVERITY_NOTE);
}

static nanos promised_gain(const finding_result *was)
{
    if (was->most_gain == NO_TIME && was->other_fixes)
        return known_or_zero(was->added_gain) / (was->other_fixes + 1);
    return was->most_gain;
}

/* How much less there is to gain from a finding that remains. `scale` brings the later run to the
 * length of the earlier one, and is 0 if that cannot be done. A gain also shrinks when another fix
 * takes a part of it, so beside other fixes only a finding with fewer calls counts. */
static nanos shrinkage(const finding_result *was, const finding_result *now, double scale,
                       bool beside_others)
{
    if (!(scale > 0) || now->most_gain == NO_TIME ||
        (beside_others && (double)now->count * scale >= (double)was->count))
        return 0;
    double less = (double)was->most_gain - (double)now->most_gain * scale;
    return less > (double)significant_part(was->span_of_most_gain) ? (nanos)less : 0;
}

typedef struct {
    nanos whole, per_step;
} promise;

/* What the earlier run promised for the findings that are gone, harmless or smaller. `left` is the
 * later run's total gain. */
static promise predict_gain(const pairing_side *earlier, nanos total, nanos left, double scale)
{
    size_t removed = 0;
    bool any_remains = false;
    EACH (was, earlier->findings) {
        if (was->severity == SEVERITY_NOTE || promised_gain(was) == NO_TIME)
            continue;
        bool gone = is_gone(was, *partner_of(earlier, was));
        removed += gone;
        any_remains |= !gone;
    }
    nanos sum = 0;
    nanos shrunk = 0;
    double per_step = 0;
    double largest_share = 0;
    EACH (was, earlier->findings) {
        const finding_result *now = *partner_of(earlier, was);
        nanos gain = promised_gain(was);
        if (gain == NO_TIME)
            continue;
        if (is_gone(was, now)) {
            largest_share = MAX(largest_share, was->step_share);
        } else {
            gain = was->most_gain == NO_TIME ? 0 : shrinkage(was, now, scale, removed > 0);
            shrunk += gain;
        }
        sum += gain;
        per_step += (double)gain * was->step_share;
    }
    if (total == NO_TIME || (!removed && !sum))
        return (promise){NO_TIME, NO_TIME};
    /* Gains do not add, and only all fixes together have been replayed. */
    nanos whole = removed > 1 && !any_remains ? total : MIN(sum, total);
    /* Two findings that would save the same time shrink together. */
    if (shrunk)
        whole = MIN(whole, MAX(sum - shrunk, total - (nanos)((double)left * scale)));
    double share = sum ? per_step / (double)sum : largest_share;
    return (promise){whole, (nanos)((double)whole * share)};
}

static compared_run summary_of(const run_result *run)
{
    compared_run sum = {
        .run = run, .complete = !run->unreadable.count, .span = NO_TIME, .untraced_span = NO_TIME};
    bool all_replayed = true;
    EACH (process, run->processes) {
        sum.complete &= process->complete;
        sum.fits_poorly |= process->fits_poorly;
        sum.is_abridged |= process->analysed_calls < process->calls;
        sum.scope = sum.scope ? sum.scope : process->scope;
        sum.kernels += known_or_zero(process->kernels);
        if (process->span > sum.span)
            sum.steps = process->steps.count ? &process->steps : NULL;
        sum.span = MAX(sum.span, process->span);
        sum.untraced_span = MAX(sum.untraced_span, process->untraced_span);
        all_replayed &= process->span == NO_TIME || process->untraced_span != NO_TIME;
    }
    /* The process that lacks the figure might have been the longest. */
    if (!all_replayed)
        sum.untraced_span = NO_TIME;
    return sum;
}

static bool are_alike(double a, double b)
{
    return (MAX(a, b) - MIN(a, b)) * 100 <= MAX(a, b) * SAME_WORK_PERCENT;
}

static bool have_as_many_steps(const comparison *c)
{
    if (!c->before.steps || !c->after.steps)
        return false;
    int64_t before = c->before.steps->count;
    int64_t after = c->after.steps->count;
    return are_alike((double)before, (double)after) || llabs(before - after) <= WARM_UP_LAPS;
}

/* A change can fuse a step's kernels, or gather many steps into one graph. If both the number of
 * steps and their kernels differ, a step is not the same thing in the two runs. */
static bool have_like_steps(const comparison *c)
{
    return c->before.steps && c->after.steps &&
           (have_as_many_steps(c) || are_alike(c->before.steps->kernels, c->after.steps->kernels));
}

/* A script that ends in an exception leaves a complete trace, so only the counts can tell. */
static bool do_same_work(const comparison *c)
{
    if (c->before.span == NO_TIME || c->after.span == NO_TIME || comparison_lacks_files(c))
        return false;
    if (!c->before.complete || !c->after.complete)
        return c->before.kernels == c->after.kernels;
    return are_alike((double)c->before.kernels, (double)c->after.kernels) || have_as_many_steps(c);
}

static void measure(compared_run *side, bool untraced)
{
    side->measured = untraced ? side->untraced_span : side->span;
    side->measured_step = NO_TIME;
    if (side->steps)
        side->measured_step = untraced ? side->steps->untraced : side->steps->mean;
}

static nanos difference(nanos before, nanos after)
{
    return before == NO_TIME || after == NO_TIME ? NO_TIME : before - after;
}

comparison comparison_of(const run_result *before, const run_result *after)
{
    comparison c = {.before = summary_of(before), .after = summary_of(after)};
    c.by_untraced_span = c.before.untraced_span != NO_TIME && c.after.untraced_span != NO_TIME;
    measure(&c.before, c.by_untraced_span);
    measure(&c.after, c.by_untraced_span);
    c.same_work = do_same_work(&c);
    c.real_gain = c.same_work ? difference(c.before.measured, c.after.measured) : NO_TIME;
    bool by_step = have_like_steps(&c);
    c.real_gain_per_step =
        by_step ? difference(c.before.measured_step, c.after.measured_step) : NO_TIME;
    double scale = c.same_work;
    if (by_step && !c.same_work)
        scale = (double)c.before.steps->count / (double)c.after.steps->count;

    pairing_side earlier = side_of(before->findings), later = side_of(after->findings);
    pair_findings(&earlier, &later);
    promise promised =
        predict_gain(&earlier, before->total_gain, known_or_zero(after->total_gain), scale);
    /* A run that broke off lacks the findings of the part that it did not reach. */
    c.predicted_gain = c.same_work ? promised.whole : NO_TIME;
    c.predicted_gain_per_step = by_step ? promised.per_step : NO_TIME;
    EACH (was, before->findings) {
        const finding_result *now = *partner_of(&earlier, was);
        change_kind kind = change_between(was, now);
        PUSH(c.findings[kind], (finding_pair){was, now});
    }
    EACH (now, after->findings)
        if (!*partner_of(&later, now))
            PUSH(c.findings[CHANGE_NEW], (finding_pair){NULL, now});
    side_free(&earlier);
    side_free(&later);
    return c;
}

void comparison_free(comparison *c)
{
    for (change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
        free(c->findings[kind].items);
}
