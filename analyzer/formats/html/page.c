/* Writes the page, with the report and the scenes in it as JSON. Members that the JSON report does
 * not have begin with an underscore. */
#include "formats/html/page.h"

#include "formats/html/embed.h"
#include "formats/html/job.h"
#include "formats/html/scene.h"
#include "formats/html/stack.h"
#include "formats/json.h"
#include "formats/source_quote.h"
#include "formats/verdict.h"
#include "formats/wording.h"
#include "result/ranking.h"
#include "rules/phrases.h"

#include <string.h>

/* What the timelines, the other facts of the processes, the findings and the jobs may take. With
 * its script, a page then stays under 10 MB, which can be sent by mail. */
enum {
    SCENE_BYTES = 5800000,
    PROCESS_BYTES = 1500000,
    FINDING_BYTES = 1200000,
    JOB_BYTES = 800000
};
/* Enough for a race whose two stacks are both of the greatest depth. */
enum { ONE_FINDING_BYTES = 120000 };
/* Nobody reads longer lists in a page, and the JSON report has them whole. */
enum { MOST_FINDINGS = 200, MOST_PROCESSES = 256, MOST_FAILURES = 5 };
/* Each finding that a timeline features takes detail from the others. */
enum { MOST_FEATURED = 100 };
/* Enough to recognise a loop or a statement of several lines. */
enum { CONTEXT_LINES = 3 };

static const char page_text[] =
#include "html_page.inc"
    ;

/* Where the data goes in page.html. */
static const char data_mark[] = "<!-- data -->";

typedef struct {
    char *scene;    /* NULL if there was no room for one */
    json_t **sides; /* by finding; NULL for those that are not featured. A summary has none */
    size_t findings;
} page_process;

struct html_page {
    page_process *processes;
    size_t count;
    size_t runs; /* that share the page and its bytes */
    bool all;
};

html_page *html_page_new(size_t processes, size_t runs, bool all)
{
    json_object_seed(0); /* else the threads that add processes would race to do it */
    html_page *page = NEW_ARRAY(html_page, 1);
    *page = (html_page){NEW_ARRAY(page_process, processes), processes, runs, all};
    return page;
}

void html_page_free(html_page *page)
{
    for (page_process *each = page->processes; each < page->processes + page->count; each++) {
        for (size_t i = 0; i < each->findings; i++)
            json_decref(each->sides[i]);
        free(each->sides);
        free(each->scene);
    }
    free(page->processes);
    free(page);
}

/* Beside its cause, a finding shows the code of the other side of a race, of what a hang waits for,
 * or of what the host did in a pause. Returns that site's index, or 0. */
static size_t second_side(const finding_result *f)
{
    const site_result *cause = finding_cause(f);
    EACH (s, f->sites) {
        bool is_party = s->role == ROLE_OTHER || s->role == ROLE_HOST_ACCESS ||
                        s->role == ROLE_RELEASE || s->role == ROLE_WAITED_FOR;
        bool is_elsewhere = strcmp(place_of_site(s).text, place_of_site(cause).text) != 0;
        if ((is_party && finding_is_about_results(f)) ||
            (s->role == ROLE_HOST_WORK && is_elsewhere))
            return (size_t)(s - cause);
    }
    return 0;
}

static json_t *gather_side(const live_process *live, const finding_result *f, const site_result *s)
{
    const trace *t = live->m->t;
    json_t *side = json_object();
    json_put(side, "stack", json_of_stack(live, live_process_stack(live, f, s)));
    if (issues_work(&t->calls.items[s->call]))
        json_put_text(side, "work", work_phrase(t, s->call).text);
    return side;
}

static json_t *gather_sides(const live_process *live, const finding_result *f)
{
    json_t *sides = json_array();
    json_array_append_new(sides, gather_side(live, f, finding_cause(f)));
    if (second_side(f))
        json_array_append_new(sides, gather_side(live, f, &f->sites.items[second_side(f)]));
    return sides;
}

void html_page_add_process(void *context, const live_process *live)
{
    html_page *page = context;
    finding_results findings = live->result->findings;
    index_list featured = ranking_select(findings, page->all, ranking_by_importance);
    featured.count = MIN(featured.count, MOST_FEATURED);
    page_process *added = &page->processes[live->index];
    *added = (page_process){
        .scene = scene_to_text(live, featured, SCENE_BYTES / page->runs / page->count),
        .sides = NEW_ARRAY(json_t *, findings.count),
        .findings = findings.count};
    EACH (index, featured)
        added->sides[*index] = gather_sides(live, &findings.items[*index]);
    free(featured.items);
}

static const page_process *gathered_for(const html_page *page, const run_result *run, size_t index)
{
    return &page->processes[run->processes.items[index].source];
}

static json_t *sides_of(const page_process *gathered, const finding_result *f)
{
    return gathered->sides && f->index < gathered->findings ? gathered->sides[f->index] : NULL;
}

static const char *const source_problems[] = {
    [QUOTE_NO_LINE] = NULL,
    [QUOTE_UNREADABLE] = "The file could not be read where this report was made.",
    [QUOTE_TOO_SHORT] = "The file has changed since the run, and no longer has this line.",
    [QUOTE_IN_DOUBT] = "The file is newer than the run, so this may no longer be the line.",
    [QUOTE_SURE] = NULL,
};

/* Its source has [number, text] for each line. */
static json_t *json_of_side(const run_result *run, const finding_result *f, size_t site_index,
                            json_t *known)
{
    json_t *side = json_object();
    json_put_number(side, "site", (int64_t)site_index);
    source_quote quote = source_quote_at(run, f, &f->sites.items[site_index], CONTEXT_LINES);
    json_t *lines = json_put_array(side, "source");
    json_int_t number = quote.first_line;
    EACH (line, quote.lines) {
        phrase cut = phrase_of("%.*s%s", LONGEST_QUOTED_LINE, *line,
                               strlen(*line) > LONGEST_QUOTED_LINE ? "…" : "");
        json_array_append_new(lines, json_pack("[I, o]", number++, json_of_text(cut.text)));
    }
    FREE_STRINGS(quote.lines);
    json_put_text(side, "problem", source_problems[quote.state]);
    if (known)
        json_object_update(side, known);
    return side;
}

/* The processes that have it, among those that the page shows. */
static json_t *json_of_holders(const run_result *run, const finding_result *f)
{
    json_t *holders = json_array();
    for (size_t i = 0; i < MIN(run->processes.count, MOST_PROCESSES); i++) {
        bool has_it = false;
        EACH (index, run->processes.items[i].in_run)
            has_it |= &run->findings.items[*index] == f;
        if (has_it)
            APPEND(holders, (int64_t)i);
    }
    return holders;
}

/* Such a finding is made from the results of all ranks, after their models are gone. */
static bool is_of_job(const page_process *gathered, const finding_result *f)
{
    return gathered->sides && f->index >= gathered->findings;
}

static json_t *page_finding(const html_page *page, const run_result *run, const finding_result *f)
{
    const page_process *gathered = gathered_for(page, run, f->process);
    json_t *object = json_of_finding(run, f);
    json_put_text(object, "_headline", finding_headline(run, f).text);
    nanos shown = figure_of_finding(run, f).time;
    json_put_text(object, "_amount", shown ? duration_text(shown).text : NULL);
    json_put_text(object, "_count", calls_phrase(f).text);
    json_put_text(object, "_one_off", one_off_phrase(f).text);
    json_put_text(object, "_place", place_of_site(finding_cause(f)).text);
    json_put_flag(object, "_about_results", finding_is_about_results(f));
    json_put_flag(object, "_of_job", is_of_job(gathered, f));
    json_put_flag(object, "_can_predict", f->can_replay_fix);
    if (f->stream)
        json_put_text(object, "_stream", f->stream);
    json_put_number(object, "_process", (int64_t)f->process);
    json_put(object, "_in", json_of_holders(run, f));
    json_put_text(object, "_ranks",
                  f->ranks.count ? ranks_phrase(f->ranks.items, f->ranks.count).text : NULL);
    json_t *known = sides_of(gathered, f);
    json_t *sides = json_put_array(object, "_sides");
    json_array_append_new(sides, json_of_side(run, f, 0, json_array_get(known, 0)));
    if (second_side(f))
        json_array_append_new(sides,
                              json_of_side(run, f, second_side(f), json_array_get(known, 1)));
    return object;
}

static void put_findings(json_t *data, const html_page *page, const run_result *run)
{
    json_t *listed = json_put_array(data, "findings");
    int64_t hidden = 0, crowded_out = 0, omitted = 0;
    size_t bytes = 0;
    index_list order = findings_in_reading_order(run);
    EACH (index, order) {
        const finding_result *f = &run->findings.items[*index];
        if (!page->all && !f->shown) {
            hidden += f->severity == SEVERITY_NOTE;
        } else if (!page->all && f->crowded_out) {
            crowded_out++;
        } else if (json_array_size(listed) == MOST_FINDINGS || bytes > FINDING_BYTES / page->runs) {
            omitted++;
        } else {
            json_t *object = page_finding(page, run, f);
            bytes += shorten_to_fit(object, ONE_FINDING_BYTES);
            json_array_append_new(listed, object);
        }
    }
    free(order.items);
    json_put_number(data, "hidden", hidden);
    json_put_number(data, "crowded_out", crowded_out);
    json_put_number(data, "omitted", omitted);
}

/* A scene is written before the merge, and so knows its findings by their process's own ids. This
 * gives the run's id for those that the merge changed. */
static json_t *json_of_new_ids(const html_page *page, const run_result *run, size_t index)
{
    const process_result *process = &run->processes.items[index];
    json_t *new_ids = json_object();
    EACH (own, process->findings) {
        const char *id = run->findings.items[process->in_run.items[own->index]].id;
        bool is_featured = sides_of(gathered_for(page, run, index), own) != NULL;
        if (is_featured && strcmp(id, own->id) != 0)
            json_put_text(new_ids, own->id, id);
    }
    return new_ids;
}

static json_t *page_trace(const html_page *page, const run_result *run, size_t index)
{
    const process_result *process = &run->processes.items[index];
    json_t *object = json_of_process_summary(process, MOST_FAILURES, page->all);
    json_put_text(object, "_poor_fit", poor_fit_phrase(process).text);
    /* A job's pace comes from the steps that its ranks share, and a rank's own would differ. */
    const job_result *job = job_of_process(run, process);
    bool has_own_pace = process->steps.count && !(job && job->steps > 1);
    json_put_text(object, "_steps", has_own_pace ? steps_phrase(process).text : NULL);
    json_put_flag(object, "_per_step", has_main_loop(process));
    json_put_flag(object, "_is_slowed",
                  !process->fits_poorly &&
                      is_tracer_noticeable(process->span, process->untraced_span));
    json_put_flag(object, "_in_job", job);
    int64_t failures = 0;
    EACH (failure, process->failures)
        failures += page->all || !failure->expected;
    json_put_number(object, "_failures", failures);
    json_put_number(object, "_kernel_ns", process->kernel_time);
    json_put_flag(object, "_from_summary", !gathered_for(page, run, index)->sides);
    json_put(object, "_new_ids", json_of_new_ids(page, run, index));
    return object;
}

/* Its list of kernels is the first to give way. */
static json_t *fitted_trace(json_t *object, size_t bytes)
{
    json_t *kernels = json_object_get(object, "top_kernels");
    while (json_array_size(kernels) && embedded_bytes(object) > bytes)
        json_array_remove(kernels, json_array_size(kernels) - 1);
    shorten_to_fit(object, bytes);
    return object;
}

static json_t *page_verdict(const run_result *run)
{
    report_verdict verdict = verdict_of_run(run);
    json_t *object = json_object();
    json_put_text(object, "kind", verdict_kind_names[verdict.kind]);
    json_put_text(object, "sentence", verdict.sentence.text);
    json_put_text(object, "speed", verdict.speed.text);
    json_put_number(object, "process",
                    verdict.process ? verdict.process - run->processes.items : 0);
    return object;
}

void html_page_begin(FILE *out)
{
    fwrite(page_text, 1, (size_t)(strstr(page_text, data_mark) - page_text), out);
}

json_t *html_page_add_run(FILE *out, const html_page *page, const run_result *run, size_t first)
{
    json_t *data = json_object();
    json_t *traces = json_put_array(data, "traces");
    size_t shown = MIN(run->processes.count, MOST_PROCESSES);
    for (size_t i = 0; i < shown; i++) {
        const char *drawn = gathered_for(page, run, i)->scene;
        if (drawn)
            fprintf(out, "<script type=\"application/json\" id=\"scene-%zu\">%s</script>\n",
                    first + i, drawn);
        json_array_append_new(
            traces, fitted_trace(page_trace(page, run, i), PROCESS_BYTES / page->runs / shown));
    }
    json_put_number(data, "processes", (int64_t)run->processes.count);
    json_put(data, "unreadable", json_of_unreadable(run));
    json_put(data, "verdict", page_verdict(run));
    put_findings(data, page, run);
    json_put(data, "jobs", json_of_page_jobs(run, JOB_BYTES / page->runs));
    return data;
}

void html_page_end(FILE *out, json_t *data)
{
    char *text = embeddable_json(data);
    fprintf(out, "<script type=\"application/json\" id=\"report\">%s</script>", text);
    free(text);
    json_decref(data);
    fputs(strstr(page_text, data_mark) + strlen(data_mark), out);
}

void html_page_write(FILE *out, const html_page *page, const run_result *run)
{
    html_page_begin(out);
    html_page_end(out, html_page_add_run(out, page, run, 0));
}
