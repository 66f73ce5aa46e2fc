/* From traces to hazards. Each trace is analysed alone: a report joins processes by finding id, and
 * two tests that reach different lines of one function can give those lines the same id. */
#include "gate/gate.h"

#include "cli/complain.h"
#include "cli/trace_facts.h"
#include "gate/catalog.h"
#include "gate/source_path.h"
#include "trace/file.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static void note(gate *g, bool allowed, const char *option, char *reason)
{
    if (allowed) {
        PUSH(g->remarks, reason);
        return;
    }
    PUSH(g->problems, format_string("%s (%s accepts this)", reason, option));
    free(reason);
}

void note_incomplete(gate *g, char *reason)
{
    note(g, g->policy.allow_incomplete, "--allow-incomplete", reason);
}

static void note_empty(gate *g, char *reason)
{
    note(g, g->policy.allow_empty, "--allow-empty", reason);
}

static const char *why_incomplete(const json_t *process)
{
    const char *cupti = text_of(process, "cupti");
    if (number_of(process, "dropped_records"))
        return "records are missing";
    if (!flag_of(process, "complete"))
        return "the process did not exit normally, or is still running";
    if (json_is_null(json_object_get(process, "kernels")) ||
        (cupti && strcmp(cupti, "active") != 0))
        return "CUPTI did not record all of it, and many rules need that; see 'cuwhy doctor'";
    if (trace_number(text_of(process, "path"), "SELECT count(*) FROM windows WHERE ended_by IN "
                                               "('max-size', 'other-profiler')") > 0)
        return "recording stopped early, at the size limit or for another profiler";
    return NULL;
}

static void check_coverage(gate *g, const json_t *process)
{
    const char *path = text_of(process, "path");
    const char *reason = why_incomplete(process);
    if (reason)
        note_incomplete(g, format_string("%s is incomplete: %s", path, reason));
    else if (trace_number(path, "SELECT count(*) FROM windows") > 0)
        PUSH(g->remarks, format_string("%s covers only a chosen part of its run", path));
}

static bool did_cuda_work(const json_t *process)
{
    if (json_is_null(json_object_get(process, "kernels")))
        return number_of(process, "calls") > 0;
    return number_of(process, "kernels") || number_of(process, "copies") ||
           number_of(process, "span_ns");
}

static hazard hazard_of(json_t *report, json_t *item)
{
    const json_t *cause = cause_of(item);
    char *file = normal_path(text_of(cause, "file"));
    nanos gain = MAX(0, best_gain_of(item));
    json_object_del(item, "_timeline");
    return (hazard){.report = json_incref(report),
                    .finding = item,
                    .file = file,
                    .names = {[FIELD_RULE] = text_of(item, "rule"),
                              [FIELD_FUNCTION] = text_of(cause, "function"),
                              [FIELD_FILE] = file,
                              [FIELD_MODULE] = text_of(cause, "module"),
                              [FIELD_LIBRARY] = text_of(cause, "library"),
                              [FIELD_API] = text_of(cause, "api")},
                    .level = (severity)number_of(item, "_severity"),
                    .gain = gain,
                    .share = (double)gain / (double)MAX(1, number_of(item, "_span_ns"))};
}

static void hazard_free(hazard *h)
{
    json_decref(h->report);
    free(h->file);
}

static char *place_of(const hazard *h)
{
    const json_t *cause = cause_of(h->finding);
    const char *path = h->file ? h->file : h->names[FIELD_MODULE];
    if (!path || rule_named(h->names[FIELD_RULE])->grouping != BY_SITE)
        return copy_string(text_of(h->finding, "id"));
    return format_string("%s %s:%" PRId64, h->names[FIELD_RULE], path,
                         number_of(cause, h->file ? "line" : "offset"));
}

static void add_hazard(gate *g, json_t *by_place, hazard added)
{
    char *place = place_of(&added);
    const json_t *position = json_object_get(by_place, place);
    if (position) {
        hazard *known = &g->hazards.items[json_integer_value(position)];
        bool worse =
            added.level != known->level ? added.level > known->level : added.gain > known->gain;
        hazard lesser = worse ? *known : added;
        *known = worse ? added : *known;
        known->gain = MAX(known->gain, lesser.gain);
        known->share = MAX(known->share, lesser.share);
        hazard_free(&lesser);
    } else {
        json_object_set_new(by_place, place, json_integer((json_int_t)g->hazards.count));
        PUSH(g->hazards, added);
    }
    free(place);
}

static bool list_traces(gate *g, path_list *files, const char *path)
{
    char *problem = add_trace_paths(files, path);
    bool empty_folder = problem && !access(path, R_OK | X_OK);
    bool listed = !problem || empty_folder;
    if (empty_folder)
        note_empty(g, format_string("%s: %s", path, problem));
    else if (problem)
        complain("%s: %s", path, problem);
    free(problem);
    return listed;
}

bool gather_hazards(gate *g, char *const *paths, size_t count, const report_options *options)
{
    path_list files = {0};
    bool readable = true, worked = false;
    for (size_t i = 0; readable && i < count; i++)
        readable = list_traces(g, &files, paths[i]);
    json_t *by_place = json_object();
    EACH (file, files) {
        json_t *report = readable ? analyse_paths((const char *const *)file, 1, options) : NULL;
        readable = report != NULL;
        EACH_JSON (process, json_object_get(report, "traces")) {
            check_coverage(g, process);
            worked |= did_cuda_work(process);
            json_object_del(process, "streams");
        }
        EACH_JSON (item, json_object_get(report, "findings"))
            add_hazard(g, by_place, hazard_of(report, item));
        json_decref(report);
        free(*file);
    }
    g->traces = files.count;
    if (!worked && (files.count || !count))
        note_empty(g,
                   format_string("no CUDA work was recorded, %s",
                                 count ? "only calls that give the GPU nothing to do"
                                       : "in any process; if there was some, see 'cuwhy doctor'"));
    json_decref(by_place);
    free(files.items);
    return readable;
}

static void string_list_free(string_list *list)
{
    EACH (text, *list)
        free(*text);
    free(list->items);
}

void gate_free(gate *g)
{
    EACH (h, g->hazards)
        hazard_free(h);
    free(g->hazards.items);
    entry_list_free(&g->entries);
    string_list_free(&g->policy.rules);
    string_list_free(&g->problems);
    string_list_free(&g->remarks);
}
