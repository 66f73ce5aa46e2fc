/* A rank's own replay keeps each collective as long as it was, so its gains are only bounds. Here
 * each fix is made in all ranks that have it, and the job is replayed. */
#include "result/job/findings.h"

#include "common/map.h"
#include "result/job/replay.h"
#include "result/merge.h"
#include "rules/significance.h"

/* Each takes a replay of the job, and the ranks of one program have about the same few. */
enum { MOST_REPLAYED_FIXES = 12 };

typedef struct {
    uint64_t key;
    nanos largest; /* of the ranks' own gains */
    uint32_t *in_member;
} job_fix;

typedef VECTOR(job_fix) fix_list;

static int largest_first(const void *left, const void *right)
{
    const job_fix *a = left, *b = right;
    return a->largest != b->largest ? COMPARE(b->largest, a->largest) : COMPARE(a->key, b->key);
}

static fix_list gather_fixes(const job *j)
{
    fix_list fixes = {0};
    map known = {0};
    for (size_t index = 0; index < j->members.count; index++) {
        const member *who = &j->members.items[index];
        uint32_t latest = 0;
        EACH (link, who->course->links) {
            if (!link->fix || link->fix == latest)
                continue;
            latest = link->fix;
            const finding_result *f = &who->process->findings.items[latest - 1];
            uint64_t key = merge_key(f);
            if (!fixes.count || !map_get(&known, key)) {
                PUSH(fixes, (job_fix){key, 0, NEW_ARRAY(uint32_t, j->members.count)});
                map_put(&known, key, fixes.count);
            }
            job_fix *fix = &fixes.items[map_get(&known, key) - 1];
            fix->largest = MAX(fix->largest, finding_best_gain(f));
            fix->in_member[index] = latest;
        }
    }
    map_free(&known);
    SORT(fixes, largest_first);
    return fixes;
}

static nanos scaled(nanos gain, double ratio)
{
    return gain == NO_TIME ? gain : (nanos)((double)gain * ratio);
}

static void lower_gain(finding_result *f, nanos most)
{
    nanos best = finding_best_gain(f);
    if (best <= most)
        return;
    double ratio = (double)most / (double)best;
    f->gain = scaled(f->gain, ratio);
    f->joint_gain = scaled(f->joint_gain, ratio);
    f->added_gain = scaled(f->added_gain, ratio);
    f->gain_per_step = scaled(f->gain_per_step, ratio);
    if (most < MAX(significant_part(f->span), LEAST_GAIN)) {
        f->severity = SEVERITY_NOTE;
        f->shown = false;
    }
}

static void settle_fix(const job *j, const job_fix *fix, nanos unedited)
{
    nanos gain = job_gain(j, (job_plan){.fixes = fix->in_member}, unedited);
    EACH (who, j->members) {
        for (size_t at = 0; who->is_tied && at < who->process->findings.count; at++) {
            finding_result *f = &findings_to_change(who)[at];
            /* The course says nothing about what happens outside the steps. */
            bool is_in_steps = f->step_share > 0 || !who->process->steps.count;
            if (f->upper_bound && is_in_steps && merge_key(f) == fix->key) {
                lower_gain(f, over_all_steps(who, gain));
                f->upper_bound = lacks_ranks(j);
            }
        }
    }
}

nanos gains_settle(job *j, nanos unedited)
{
    fix_list fixes = gather_fixes(j);
    EACH (fix, fixes) {
        if (fix - fixes.items < MOST_REPLAYED_FIXES)
            settle_fix(j, fix, unedited);
        free(fix->in_member);
    }
    free(fixes.items);
    EACH (why, j->causes)
        why->is_evened = why->is_reported;
    nanos total = job_gain(j, (job_plan){.with_all_fixes = true}, unedited);
    EACH (why, j->causes)
        why->is_evened = false;
    EACH (who, j->members) {
        if (!who->is_tied)
            continue;
        who->process->total_gain = over_all_steps(who, total);
        for (size_t at = 0; at < who->process->findings.count; at++) {
            finding_result *f = &findings_to_change(who)[at];
            if (f->upper_bound && f->step_share > 0 && f->severity == SEVERITY_WARNING)
                lower_gain(f, who->process->total_gain);
        }
    }
    return total;
}
