#include "formats/html/job.h"

#include "formats/html/embed.h"
#include "formats/wording.h"
#include "result/job/groups.h"

#include <string.h>

/* A longer table would push the timeline off the screen, and the JSON report has each rank. */
enum { MOST_GROUPS = 6 };
/* More steps than this are thinner than a pixel in their spread. */
enum { MOST_VIEWS = 500 };

static void put_groups(json_t *object, const job_result *job)
{
    rank_groups groups = job->steps ? groups_of_ranks(job) : (rank_groups){0};
    json_t *listed = json_put_array(object, "groups");
    for (size_t i = 0; i < MIN(groups.count, MOST_GROUPS); i++) {
        const rank_group *group = &groups.items[i];
        json_t *row = json_object();
        json_put_text(row, "ranks", ranks_phrase(group->ranks.items, group->ranks.count).text);
        json_put_number(row, "own", group->first->own);
        json_put_number(row, "waiting", group->first->waiting);
        json_put_number(row, "transfer", group->first->transfer);
        json_put_number(row, "critical_percent",
                        job->untraced_step == NO_TIME
                            ? NO_NUMBER
                            : percent_of(group->on_critical_path, job->untraced_step));
        json_array_append_new(listed, row);
    }
    json_put_number(object, "all_groups", (int64_t)groups.count);
    rank_groups_free(&groups);
}

static int shortest_first(const void *left, const void *right, void *steps)
{
    const time_span *a = (time_span *)steps + *(const uint32_t *)left;
    const time_span *b = (time_span *)steps + *(const uint32_t *)right;
    int order = COMPARE(a->end - a->start, b->end - b->start);
    return order ? order : COMPARE(a, b);
}

static bool blames(const job_scene *s, const finding_result *f, const late_result *late)
{
    bool is_named = false;
    EACH (rank, f->ranks)
        is_named |= *rank == s->job->ranks.items[late->rank].rank;
    return is_named &&
           !strcmp(place_of_site(&late->cause->site).text, place_of_site(finding_cause(f)).text);
}

/* The typical step if the straggler was late in it, or else a typical one of those in which it was.
 * A step in which it lost only a little would not show the point. */
static uint32_t step_of_straggler(const job_scene *s, const finding_result *f,
                                  const index_list *by_length, uint32_t typical)
{
    nanos *lost = NEW_ARRAY(nanos, s->steps.count);
    nanos all = 0, steps = 0;
    for (size_t step = 0; step < s->steps.count; step++) {
        for (size_t i = job_scene_lateness_from(s, s->steps.items[step].start);
             i < job_scene_lateness_from(s, s->steps.items[step].end); i++)
            if (blames(s, f, s->lateness.items[i].late))
                lost[step] = MAX(lost[step], s->lateness.items[i].late->excess);
        all += lost[step];
        steps += lost[step] > 0;
    }
    nanos least = all / MAX(1, steps) / 2;
    index_list late = {0};
    EACH (step, *by_length)
        if (lost[*step] > least)
            PUSH(late, *step);
    uint32_t chosen = !late.count || lost[typical] > least ? typical : late.items[late.count / 2];
    free(late.items);
    free(lost);
    return chosen;
}

/* `opens` gives the step at which to show each finding about the whole job; 0 is the parting. */
static index_list wanted_steps(json_t *object, const job_scene *s, bool has_parted)
{
    index_list by_length = {0}, wanted = {0};
    for (uint32_t step = 0; step < s->steps.count; step++)
        PUSH(by_length, step);
    if (by_length.count)
        qsort_r(by_length.items, by_length.count, sizeof *by_length.items, shortest_first,
                s->steps.items);
    uint32_t typical = by_length.count ? by_length.items[by_length.count / 2] : 0;
    json_put_number(object, "typical", s->first_number + typical);
    if (by_length.count)
        PUSH(wanted, typical);
    json_t *opens = json_object();
    json_put(object, "opens", opens);
    EACH (f, s->run->findings) {
        if (job_of_process(s->run, finding_process(s->run, f)) != s->job)
            continue;
        if (has_parted && !strcmp(f->rule, "stuck")) {
            json_put_number(opens, f->id, 0);
        } else if (by_length.count && !strcmp(f->rule, "straggler")) {
            PUSH(wanted, step_of_straggler(s, f, &by_length, typical));
            json_put_number(opens, f->id, s->first_number + LAST(wanted));
        } else if (by_length.count && !strcmp(f->rule, "exposed-communication")) {
            json_put_number(opens, f->id, s->first_number + typical);
        }
    }
    for (size_t i = by_length.count; i-- > 0;)
        PUSH(wanted, by_length.items[i]);
    free(by_length.items);
    return wanted;
}

/* The typical step comes first, then those of the findings, and then the slowest. */
static void put_views(json_t *object, job_scene *s, size_t bytes)
{
    json_t *parting = job_view_of_parting(s);
    json_put(object, "parting", parting);
    size_t used = json_is_null(parting) ? 0 : embedded_bytes(parting);
    index_list wanted = wanted_steps(object, s, !json_is_null(parting));
    bool *is_written = NEW_ARRAY(bool, s->steps.count);
    json_t *views = json_put_array(object, "views");
    EACH (step, wanted) {
        if (is_written[*step])
            continue;
        json_t *view = job_view_of_step(s, *step);
        used += embedded_bytes(view);
        json_array_append_new(views, view);
        is_written[*step] = true;
        if (used > bytes || json_array_size(views) == MOST_VIEWS)
            break;
    }
    free(is_written);
    free(wanted.items);
}

static json_t *json_of_job(const run_result *run, const job_result *job, size_t bytes)
{
    job_scene s = {.run = run, .job = job, .activities = json_array()};
    job_scene_find_steps(&s);
    json_t *object = json_object();
    json_put_number(object, "size", job->size);
    json_put_number(object, "hosts", job->hosts);
    json_put_number(object, "step", job->steps ? job->step : NO_TIME);
    json_put_number(object, "exposed", job->exposed);
    json_put_number(object, "hidden", job->hidden);
    json_put_flag(object, "shares_gpus", job->shares_gpus);
    json_put_text(object, "missing",
                  job->missing.count ? ranks_phrase(job->missing.items, job->missing.count).text
                                     : NULL);
    json_put_number(object, "first_number", s.first_number);
    json_put_number(object, "steps", (int64_t)s.steps.count);
    put_groups(object, job);
    put_views(object, &s, bytes);
    json_put(object, "activities", s.activities);
    map_free(&s.activity_numbers);
    free(s.steps.items);
    free(s.lateness.items);
    return object;
}

json_t *json_of_page_jobs(const run_result *run, size_t bytes)
{
    json_t *jobs = json_array();
    for (size_t i = 0, used = 0; i < run->jobs.count && used < bytes; i++) {
        json_t *job = json_of_job(run, &run->jobs.items[i], (bytes - used) / (run->jobs.count - i));
        used += embedded_bytes(job);
        json_array_append_new(jobs, job);
    }
    return jobs;
}
