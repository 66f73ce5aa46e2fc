#include "report/report.h"

#include "common/text.h"
#include "report/document.h"
#include "trace/file.h"

static void complain(const char *path, char *problem)
{
    char *line = format_string("%s: %s", path, problem);
    char *safe = printable(line);
    fprintf(stderr, "cuwhy: %s\n", safe);
    free(safe);
    free(line);
    free(problem);
}

static json_t *analyse_file(const char *path, const code_border *border)
{
    trace t;
    char *problem = trace_load(&t, path);
    if (problem) {
        complain(path, problem);
        return NULL;
    }
    model m;
    analysis a;
    model_build(&m, &t, border);
    analysis_run(&a, &m);
    json_t *described = describe_analysis(&a, path);
    analysis_free(&a);
    model_free(&m);
    trace_free(&t);
    return described;
}

static json_t *analyse_paths(const char *const *paths, size_t count, const code_border *border)
{
    path_list files = {0};
    bool failed = false;
    for (size_t i = 0; !failed && i < count; i++) {
        char *problem = add_trace_paths(&files, paths[i]);
        failed = problem;
        if (problem)
            complain(paths[i], problem);
    }
    json_t *analyses = json_array();
    EACH (file, files) {
        failed = failed || json_array_append_new(analyses, analyse_file(*file, border));
        free(*file);
    }
    free(files.items);
    json_t *report = failed ? NULL : merge_analyses(analyses);
    json_decref(analyses);
    return report;
}

static void drop_private_members(json_t *object)
{
    for (void *at = json_object_iter(object); at;) {
        const char *key = json_object_iter_key(at);
        at = json_object_iter_next(object, at);
        if (key[0] == '_')
            json_object_del(object, key);
    }
}

char *render_report(const char *const *paths, size_t count, const report_options *options)
{
    json_t *report = analyse_paths(paths, count, &options->border);
    if (!report)
        return NULL;
    char *text = NULL;
    size_t length = 0;
    FILE *out = checked(open_memstream(&text, &length));
    if (options->format == FORMAT_JSON) {
        EACH_JSON (item, json_object_get(report, "findings"))
            drop_private_members(item);
        json_dumpf(report, out, JSON_INDENT(2));
        fputc('\n', out);
    } else {
        write_text_report(out, report, options);
    }
    fclose(out);
    json_decref(report);
    return checked(text);
}
