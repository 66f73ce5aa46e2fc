/* The finding of the rule `exposed-communication`. It promises no gain, since a trace cannot tell
 * which work could do without a collective's result. */
#include "result/job/findings.h"

#include "common/text.h"
#include "result/text.h"

/* Less than this share of a step is not worth reordering a program for. */
enum { NOTICEABLE_PERCENT = 5 };

static const struct {
    const char *reason, *fix;
} advice[EXPOSURE_COUNT] = {
    [EXPOSURE_RAN_OUT] = {"the work beside it ended first",
                          "It takes longer than the work that can hide it. Send less, for example "
                          "in a 16-bit type, or give each step more work, as gradient accumulation "
                          "does."},
    [EXPOSURE_SAME_STREAM] = {"the next work is behind it in the same stream",
                              "If some work does not need the result, run the collective in a "
                              "stream of its own (async_op=True in PyTorch), and wait for it only "
                              "before the work that does."},
    [EXPOSURE_STREAM_WAITS] = {"the next work's stream was told to wait for it at once",
                               "Issue work that does not need the result before that wait. If "
                               "there is none, start the collective earlier, in smaller parts "
                               "(bucket_cap_mb in DDP, prefetching in FSDP), or send less."},
    [EXPOSURE_HOST_WAITS] = {"the host waited for it before issuing more work",
                             "Issue work that does not need the result before that wait, or let "
                             "the stream wait instead of the host."},
    [EXPOSURE_HOST_BUSY] = {"the host issued no work until it had ended",
                            "Start the collective earlier, or issue the next GPU work before the "
                            "host does anything else."},
    [EXPOSURE_UNKNOWN] = {"no other work was ready to run",
                          "Start the collective earlier, beside work that does not need its "
                          "result, or send less."}};

/* The collectives of one line that were exposed for one reason. */
typedef struct {
    nanos time;
    int64_t count;
    const member *who;
    const course_entry *example;
} exposed_group;

static exposed_group find_worst(const job *j, exposure *reason)
{
    exposed_group *groups = NEW_ARRAY(exposed_group, j->causes.count * EXPOSURE_COUNT + 1);
    exposed_group *worst = groups;
    EACH (who, j->members) {
        for (size_t at = 1; at <= who->course->stops.count; at++) {
            const course_stop *stop = &who->course->stops.items[at - 1];
            const stop_state *state = &who->stops[at];
            if (!state->first_entry || !is_common_step(who, stop->step))
                continue;
            const course_entry *entry = &who->course->entries.items[state->first_entry - 1];
            exposed_group *group =
                &groups[(size_t)who->cause_of[entry->activity] * EXPOSURE_COUNT + stop->exposure];
            group->time += MIN(stop->alone, stop->end - stop->start - state->waited);
            group->count++;
            group->who = group->who ? group->who : who;
            group->example = group->example ? group->example : entry;
            worst = group->time > worst->time ? group : worst;
        }
    }
    exposed_group found = *worst;
    *reason = MAX(EXPOSURE_RAN_OUT, (exposure)((worst - groups) % EXPOSURE_COUNT));
    free(groups);
    return found;
}

static int share(nanos part, nanos whole)
{
    return (int)MIN(100, (double)part * 100 / (double)MAX(1, whole) + 0.5);
}

void exposed_report(const job *j)
{
    const job_result *sums = j->result;
    exposure reason;
    exposed_group worst = find_worst(j, &reason);
    if (!worst.time || share(sums->exposed, j->step) < NOTICEABLE_PERCENT)
        return;
    const course *own = worst.who->course;
    arena *memory = &worst.who->process->memory;
    const course_activity *asked = &own->activities.items[worst.example->activity];
    uint32_t blocker = own->stops.items[worst.example->stop - 1].blocker;
    site_list sites = {0};
    PUSH(sites, site_in_role(asked->site, ROLE_CAUSE));
    phrase at = {0};
    if (blocker) {
        const site_result *s = &own->activities.items[blocker - 1].site;
        bool is_wait = reason == EXPOSURE_STREAM_WAITS || reason == EXPOSURE_HOST_WAITS;
        PUSH(sites, site_in_role(*s, is_wait ? ROLE_WAIT : ROLE_HELD_UP));
        at = place_of_site(s).text[0] ? phrase_of(" (%s)", place_of_site(s).text) : at;
    }
    rank_list ranks = {0};
    EACH (who, j->members)
        if (who->is_tied)
            PUSH(ranks, who->process->rank);
    finding_result f = job_finding(worst.who, "exposed-communication", sites, ranks);
    f.explains = true;
    f.count = worst.count;
    f.held = over_all_steps(worst.who, sums->exposed);
    f.action = result_keep_text(memory, format_string("communication is exposed for %d%% of a step",
                                                      share(sums->exposed, j->step)));
    f.message = result_keep_text(
        memory,
        format_string("In a step of %s, transfers were on the critical path for %s (%d%%), and "
                      "hidden behind other work for %s (%d%%). Waiting for late ranks is not "
                      "counted. This %s has the largest exposed part, because %s%s.%s",
                      duration_text(j->step).text, duration_text(sums->exposed).text,
                      share(sums->exposed, j->step), duration_text(sums->hidden).text,
                      share(sums->hidden, j->step), asked->name, advice[reason].reason, at.text,
                      j->shares_gpus ? " Ranks that share a GPU take turns on it, which makes "
                                       "transfers much longer."
                                     : ""));
    f.fix = advice[reason].fix;
    job_finding_add(worst.who, f);
}
