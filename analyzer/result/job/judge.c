#include "result/job/judge.h"

#include "common/map.h"
#include "common/text.h"
#include "result/job/findings.h"
#include "result/job/gather.h"
#include "result/job/replay.h"
#include "result/job/waiting.h"
#include "result/text.h"

/* Ranks whose times differ by less than this share of a step behave alike. */
enum { ALIKE_PERCENT = 10 };

static bool any_share_a_gpu(const job *j)
{
    map users = {0};
    bool shared = false;
    EACH (who, j->members) {
        EACH (on, who->process->devices) {
            uint64_t key = hash_text(1, on->uuid), user = map_get(&users, key);
            shared |= on->uuid && user && user != who->index + 1;
            map_put(&users, key, who->index + 1);
        }
    }
    map_free(&users);
    return shared;
}

static nanos median_of(nanos *times, size_t count)
{
    qsort(times, count, sizeof *times, by_nanos);
    return count ? times[count / 2] : NO_TIME;
}

/* A step is common to the ranks if its middle lies in a time that all their courses cover. */
static void find_common_steps(job *j)
{
    time_span common = {NO_TIME, INT64_MAX};
    EACH (who, j->members) {
        if (who->course->steps.count) {
            common.start = MAX(common.start, who->course->steps.items[0] + who->offset);
            common.end = MIN(common.end, LAST(who->course->steps) + who->offset);
        }
    }
    nanos *times = NEW_ARRAY(nanos, j->members.count), *counts = NEW_ARRAY(nanos, j->members.count);
    size_t timed = 0;
    EACH (who, j->members) {
        const nanos *begins = who->course->steps.items;
        for (uint32_t step = 0; step + 1 < who->course->steps.count; step++) {
            nanos middle = begins[step] + (begins[step + 1] - begins[step]) / 2 + who->offset;
            who->first_step += middle < common.start;
            who->end_step += middle <= common.end;
        }
        who->end_step = MAX(who->first_step, who->end_step);
        if (who->first_step == who->end_step)
            continue;
        counts[timed] = who->end_step - who->first_step;
        who->step = (begins[who->end_step] - begins[who->first_step]) / counts[timed];
        times[timed++] = who->step;
    }
    j->common = common;
    j->steps = timed > 1 ? (size_t)median_of(counts, timed) : 0;
    j->step = timed > 1 ? median_of(times, timed) : NO_TIME;

    free(times);
    free(counts);
}

/* Ranks begin their steps at different times, so some have one more in the common time. Gains come
 * from the rank that sets the pace, and must be divided by its count. */
static void count_steps_by_busiest(job *j)
{
    const member *busiest = j->members.items;
    EACH (who, j->members)
        busiest = who->own_time > busiest->own_time ? who : busiest;
    size_t steps = busiest->end_step - busiest->first_step;
    if (steps && (steps == j->steps + 1 || steps + 1 == j->steps))
        j->steps = steps;
}

static bool behave_alike(const job *j, const rank_result *a, const rank_result *b)
{
    if (a->own == NO_TIME || b->own == NO_TIME)
        return a->own == b->own;
    nanos with_others = known_or_zero(a->waiting) + known_or_zero(a->transfer) -
                        known_or_zero(b->waiting) - known_or_zero(b->transfer);
    nanos apart = MAX(llabs(a->own - b->own), llabs(with_others));
    return (double)apart * 100 <= (double)j->step * ALIKE_PERCENT;
}

static bool shows_waiting(const member *who)
{
    return who->is_tied || who->course->waits.count || !who->course->entries.count;
}

static void describe_ranks(job *j, arena *memory, const nanos *on_path)
{
    VECTOR(rank_result) ranks = {0};
    rank_list missing = {0};
    index_list leaders = {0};
    map hosts = {0};
    EACH (who, j->members) {
        const process_result *process = who->process;
        for (int64_t rank = ranks.count ? LAST(ranks).rank + 1 : 0; rank < process->rank; rank++)
            PUSH(missing, rank);
        bool is_timed = j->steps && who->first_step < who->end_step;
        rank_result described = {
            .process = who->index,
            .rank = process->rank,
            .own = is_timed ? who->own_time : NO_TIME,
            .waiting = is_timed && shows_waiting(who) ? waiting_in_a_step(who) : NO_TIME,
            .transfer =
                is_timed && who->is_tied && j->is_replayed ? transfer_in_a_step(who) : NO_TIME,
            .on_critical_path = on_path ? on_path[ranks.count] / (nanos)j->steps : NO_TIME,
            .clock_error = who->is_tied ? -who->clock_error : NO_TIME,
            .like = ranks.count,
            .offset = who->offset,
            .first_step = who->first_step,
            .end_step = who->end_step,
            .stops = arena_keep(memory, who->stops)};
        for (size_t at = leaders.count; at-- > 0;)
            if (behave_alike(j, &ranks.items[leaders.items[at]], &described))
                described.like = leaders.items[at];
        if (described.like == ranks.count)
            PUSH(leaders, (uint32_t)described.like);
        PUSH(ranks, described);
        j->result->fits_poorly |= process->fits_poorly;
        if (process->host)
            map_put(&hosts, hash_text(1, process->host), true);
    }
    for (int64_t rank = LAST(j->members).process->rank + 1; rank < j->size; rank++)
        PUSH(missing, rank);
    j->result->hosts = hosts.count ? (int64_t)hosts.count : NO_NUMBER;
    KEEP_LIST(memory, j->result->ranks, ranks);
    KEEP_LIST(memory, j->result->missing, missing);
    free(leaders.items);
    map_free(&hosts);
}

/* Transfers are exposed as far as the job would be shorter without them. */
static void describe_transfers(const job *j, nanos unedited)
{
    nanos *times = NEW_ARRAY(nanos, j->members.count);
    size_t count = 0;
    EACH (rank, j->result->ranks)
        if (rank->transfer != NO_TIME)
            times[count++] = rank->transfer;
    j->result->exposed = job_gain(j, (job_plan){.without_transfer = true}, unedited);
    j->result->hidden = MAX(0, known_or_zero(median_of(times, count)) - j->result->exposed);
    free(times);
}

static void judge_with_replay(job *j, arena *memory)
{
    job_path path = {.in_member = NEW_ARRAY(nanos, j->members.count)};
    nanos unedited = job_replay(j, (job_plan){0}, &path);
    describe_ranks(j, memory, path.in_member);
    job_result *result = j->result;
    result->untraced_step = path.transfer / (nanos)j->steps;
    EACH (rank, result->ranks)
        result->untraced_step += rank->on_critical_path;
    /* Waiting for a rank without a trace looks like transfer. */
    if (!lacks_ranks(j))
        describe_transfers(j, unedited);
    stragglers_report(j, unedited);
    result->gain_per_step = gains_settle(j, unedited);
    if (result->exposed != NO_TIME)
        exposed_report(j);
    EACH (who, j->members)
        waiting_set_apart(who);
    free(path.in_member);
}

static void keep_late_steps(const job *j, arena *memory)
{
    VECTOR(late_result) kept = {0};
    EACH (late, j->late_steps) {
        const cause *why = &j->causes.items[late->cause];
        if (why->is_reported)
            PUSH(kept, (late_result){late->member, late->step, why->activity, late->excess});
    }
    KEEP_LIST(memory, j->result->late_steps, kept);
}

static void judge(job *j, arena *memory)
{

    j->shares_gpus = any_share_a_gpu(j);
    meetings_match(j);
    numbering_check_and_align(j);
    meetings_time(j);
    find_common_steps(j);
    j->is_replayed = j->steps && meetings_cover_the_job(j);
    if (j->steps) {
        lateness_measure(j);
        count_steps_by_busiest(j);
    }
    *j->result = (job_result){.size = j->size,
                              .shares_gpus = j->shares_gpus,
                              .collectives = (int64_t)j->timed_meetings,
                              .steps = (int64_t)j->steps,
                              .step = j->step,
                              .untraced_step = NO_TIME,
                              .gain_per_step = NO_TIME,
                              .exposed = NO_TIME,
                              .hidden = NO_TIME};

    if (j->is_replayed) {
        judge_with_replay(j, memory);
    } else {
        describe_ranks(j, memory, NULL);
        if (j->steps)
            stragglers_report(j, NO_TIME);
    }
    keep_late_steps(j, memory);
    out_of_step_report(j);
    EACH (who, j->members)
        EACH (f, who->process->findings)
            who->process->total_gain = MAX(who->process->total_gain, f->gain);
}

static void job_free(job *j)
{
    EACH (who, j->members) {
        free(who->entries);
        free(who->drift);
        free(who->cause_of);
        free(who->excess);
    }
    void *arrays[] = {j->members.items, j->attendances.items, j->meetings.items, j->causes.items,
                      j->late_steps.items};
    for (size_t i = 0; i < COUNT_OF(arrays); i++)
        free(arrays[i]);
}

static void explain_bounds(process_result *process)
{
    for (size_t at = 0; at < process->findings.count; at++) {
        finding_result *f = (finding_result *)&process->findings.items[at];
        if (f->upper_bound)
            f->fix = result_keep_text(
                &process->memory,
                format_string("%s The gain is an upper bound: it crosses an NCCL collective, which "
                              "waits for the other ranks, so they all have to gain it too.",
                              f->fix));
    }
}

/* Jobs in which different ranks are at fault must not share one finding's words. */
static void tell_apart(const job *j)
{
    EACH (who, j->members) {
        for (size_t at = 0; at < who->process->findings.count; at++) {
            finding_result *f = &findings_to_change(who)[at];
            EACH (rank, f->ranks)
                f->variant = hash_mix(f->variant + 1, (uint64_t)*rank);
        }
    }
}

void jobs_judge(run_result *run, process_result *processes, size_t count)
{
    job_list jobs = jobs_gather(processes, count);
    job_result *results = arena_keep(&run->memory, NEW_ARRAY(job_result, jobs.count));
    EACH (j, jobs) {
        j->result = &results[j - jobs.items];
        judge(j, &run->memory);
        if (jobs.count > 1)
            tell_apart(j);
        job_free(j);
    }
    run->jobs.items = results;
    run->jobs.count = jobs.count;
    free(jobs.items);
    for (size_t index = 0; index < count; index++)
        explain_bounds(&processes[index]);
}
