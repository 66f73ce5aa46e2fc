/* Writes the page, with the report and the scenes in it as JSON. Members that the JSON report does
 * not have begin with an underscore. */
#include "formats/html/page.h"

#include "formats/html/embed.h"
#include "formats/html/scene.h"
#include "formats/json.h"
#include "formats/source_quote.h"
#include "formats/wording.h"
#include "result/ranking.h"
#include "rules/phrases.h"
#include "rules/significance.h"

#include <string.h>

/* What the timelines of all processes, and the findings, may take. With its script, a page then
 * stays under 10 MB, which can be sent by mail. */
enum { SCENE_BYTES = 7500000, FINDING_BYTES = 1500000 };
/* Nobody reads longer lists in a page, and the JSON report has them whole. */
enum { MOST_FINDINGS = 200, MOST_PROCESSES = 256, MOST_FAILURES = 5 };
/* Each finding that a timeline features takes detail from the others. */
enum { MOST_FEATURED = 100 };
/* Enough to get from CUDA through a framework to the user's main loop. */
enum { MOST_FRAMES = 48 };
/* Enough to recognise a loop or a statement of several lines. */
enum { CONTEXT_LINES = 3 };

static const char page_text[] =
#include "html_page.inc"
    ;

/* Where the data goes in page.html. */
static const char data_mark[] = "<!-- data -->";

typedef struct {
    char *scene;     /* NULL if there was no room for one */
    json_t **stacks; /* by finding; NULL for those that are not featured. A summary has none */
    size_t findings;
} page_process;

struct html_page {
    page_process *processes;
    size_t count;
    bool all;
};

html_page *html_page_new(size_t processes, bool all)
{
    json_object_seed(0); /* else the threads that add processes would race to do it */
    html_page *page = NEW_ARRAY(html_page, 1);
    *page = (html_page){NEW_ARRAY(page_process, processes), processes, all};
    return page;
}

void html_page_free(html_page *page)
{
    for (page_process *each = page->processes; each < page->processes + page->count; each++) {
        for (size_t i = 0; i < each->findings; i++)
            json_decref(each->stacks[i]);
        free(each->stacks);
        free(each->scene);
    }
    free(page->processes);
    free(page);
}

/* [function, place, whether it is the one to blame] for each frame, the innermost first. */
static json_t *json_of_stack(const model *m, uint32_t index)
{
    const trace *t = m->t;
    uint32_t blamed = m->sites.sites.items[m->sites.of_call[index]].frame;
    json_t *frames = json_array();
    for (uint32_t at = t->calls.items[index].stack; at && json_array_size(frames) < MOST_FRAMES;
         at = t->stacks.items[at].caller) {
        const frame *f = &t->frames.items[t->stacks.items[at].frame];
        char *name =
            f->function && !f->python ? short_function_name(f->function) : copy_string(f->function);
        phrase shown = phrase_of("%.*s", LONGEST_PAGE_NAME, name ? name : "?");
        json_array_append_new(frames, json_pack("[o, o, b]", json_of_text(shown.text),
                                                json_of_text(frame_phrase(f).text),
                                                t->stacks.items[at].frame == blamed));
        free(name);
    }
    return frames;
}

void html_page_add_process(void *context, const live_process *live)
{
    html_page *page = context;
    finding_results findings = live->result->findings;
    index_list featured = ranking_select(findings, page->all, ranking_by_importance);
    featured.count = MIN(featured.count, MOST_FEATURED);
    page_process *added = &page->processes[live->index];
    *added = (page_process){.scene = scene_to_text(live, featured, SCENE_BYTES / page->count),
                            .stacks = NEW_ARRAY(json_t *, findings.count),
                            .findings = findings.count};
    EACH (index, featured)
        added->stacks[*index] =
            json_of_stack(live->m, finding_cause(&findings.items[*index])->call);
    free(featured.items);
}

static const page_process *gathered_for(const html_page *page, const run_result *run, size_t index)
{
    return &page->processes[run->processes.items[index].source];
}

/* [number, text] for each line. */
static json_t *json_of_source(const run_result *run, const finding_result *f)
{
    source_quote quote = source_quote_of(run, f, CONTEXT_LINES);
    json_t *lines = json_array();
    json_int_t number = quote.first_line;
    EACH (line, quote.lines) {
        phrase cut = phrase_of("%.*s", LONGEST_QUOTED_LINE, *line);
        json_array_append_new(lines, json_pack("[I, o]", number++, json_of_text(cut.text)));
    }
    FREE_STRINGS(quote.lines);
    return lines;
}

static json_t *stack_of(const page_process *gathered, const finding_result *f)
{
    return gathered->stacks ? gathered->stacks[f->index] : NULL;
}

static json_t *page_finding(const html_page *page, const run_result *run, const finding_result *f)
{
    json_t *object = json_of_finding(run, f);
    /* The page shows the gain as a share of the span, so both must be of one process. */
    json_put_number(object, "gain_ns", f->gain);
    json_put_number(object, "_added_gain_ns", f->added_gain);
    json_put_number(object, "_added_per_step_ns",
                    finding_per_step(f, known_or_zero(f->added_gain)));
    json_put_flag(object, "_poor_fit", finding_process(run, f)->fits_poorly);
    json_put_text(object, "_one_off", one_off_phrase(f).text);
    json_put_text(object, "_action", f->action);
    json_put_flag(object, "_explains", f->explains);
    json_put_flag(object, "_about_results", finding_is_about_results(f));
    json_put_number(object, "_span_ns", f->span);
    if (f->stream)
        json_put_text(object, "_stream", f->stream);
    json_put_number(object, "_process", (int64_t)f->process);
    json_t *stack = stack_of(gathered_for(page, run, f->process), f);
    if (stack)
        json_put(object, "_stack", json_incref(stack));
    json_put(object, "_source", json_of_source(run, f));
    return object;
}

/* Warnings come before notes, as in the text report. */
static void put_findings(json_t *data, const html_page *page, const run_result *run)
{
    json_t *listed = json_put_array(data, "findings");
    int64_t hidden = 0, crowded_out = 0, omitted = 0;
    size_t bytes = 0;
    index_list order = ranking_select(run->findings, true, ranking_by_worth);
    EACH (index, order) {
        const finding_result *f = &run->findings.items[*index];
        if (!page->all && !f->shown) {
            hidden += f->severity == SEVERITY_NOTE;
        } else if (!page->all && f->crowded_out) {
            crowded_out++;
        } else if (json_array_size(listed) == MOST_FINDINGS || bytes > FINDING_BYTES) {
            omitted++;
        } else {
            json_t *object = page_finding(page, run, f);
            char *text = embeddable_json(object);
            bytes += strlen(text);
            free(text);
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
        bool is_featured = stack_of(gathered_for(page, run, index), own) != NULL;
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
    json_put_text(object, "_steps", process->steps.count ? steps_phrase(process).text : NULL);
    json_put_number(object, "_kernel_ns", process->kernel_time);
    json_put_flag(object, "_from_summary", !gathered_for(page, run, index)->stacks);
    json_put(object, "_new_ids", json_of_new_ids(page, run, index));
    return object;
}

static void write_data(FILE *out, const html_page *page, const run_result *run)
{
    json_t *data = json_object();
    json_t *traces = json_put_array(data, "traces");
    for (size_t i = 0; i < MIN(run->processes.count, MOST_PROCESSES); i++) {
        const char *drawn = gathered_for(page, run, i)->scene;
        if (drawn)
            fprintf(out, "<script type=\"application/json\" id=\"scene-%zu\">%s</script>\n", i,
                    drawn);
        json_array_append_new(traces, page_trace(page, run, i));
    }
    json_put_number(data, "processes", (int64_t)run->processes.count);
    json_put(data, "unreadable", json_of_unreadable(run));
    json_put_number(data, "significant_percent", SIGNIFICANT_PERCENT);
    json_put_number(data, "noticeable_tracer_percent", NOTICEABLE_TRACER_PERCENT);
    put_findings(data, page, run);
    char *text = embeddable_json(data);
    fprintf(out, "<script type=\"application/json\" id=\"report\">%s</script>", text);
    free(text);
    json_decref(data);
}

void html_page_write(FILE *out, const html_page *page, const run_result *run)
{
    const char *mark = strstr(page_text, data_mark);
    fwrite(page_text, 1, (size_t)(mark - page_text), out);
    write_data(out, page, run);
    fputs(mark + strlen(data_mark), out);
}
