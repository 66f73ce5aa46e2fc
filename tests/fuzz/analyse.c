#include "fuzz.h"

#include "html/trace_events.h"
#include "import/import.h"
#include "report/document.h"

#include <string.h>
#include <unistd.h>

static char *export_trace(const char *path, const report_options *options)
{
    trace t;
    char *problem = trace_load(&t, path);
    if (problem) {
        free(problem);
        return NULL;
    }
    char *text = NULL;
    size_t length = 0;
    event_file file = {.out = checked(open_memstream(&text, &length)),
                       .origin_ns = t.origin_ns,
                       .all = options->all};
    model m;
    analysis a;
    apply_scope(&t, &options->scope);
    model_build(&m, &t, &options->border);
    analysis_run(&a, &m);
    write_events(&file, &a);
    end_events(&file);
    analysis_free(&a);
    model_free(&m);
    trace_free(&t);
    fclose(file.out);
    return checked(text);
}

bool analyse_trace(const char *path, uint8_t choices)
{
    static const report_format formats[] = {FORMAT_TEXT, FORMAT_JSON, FORMAT_HTML, FORMAT_TEXT};
    static const scope_request scopes[8] = {
        [5] = {.whole = true}, {.from = MILLISECONDS(1), .to = MILLISECONDS(400)}, {.range = "*"}};
    report_options options = {.format = formats[choices % COUNT_OF(formats)],
                              .all = !(choices & 4),
                              .streams = true,
                              .scope = scopes[choices >> 5]};
    bool exports = choices % 16 == 15;
    char *text = exports ? export_trace(path, &options) : render_report(&path, 1, &options);
    if (text && exports) {
        json_t *parsed = json_loads(text, 0, NULL);
        require(parsed, "an export is JSON");
        json_decref(parsed);
    } else if (text && options.format == FORMAT_TEXT) {
        require(*text && !strpbrk(text, "\033\r\a"), "a text report cannot steer a terminal");
    }
    /* A range that is not there is refused too. */
    bool accepted = text || options.scope.range;
    free(text);
    return accepted;
}

void import_and_analyse(const char *path, uint8_t choices)
{
    char *output = scratch_path("imported.db");
    imported_traces traces = {0};
    char *problem = import_file(path, output, &traces);
    EACH (each, traces) {
        require(problem || analyse_trace(each->path, choices), "an imported trace can be read");
        require(!unlink(each->path) == !problem, "traces are written if and only if all is well");
        free(each->path);
    }
    free(traces.items);
    free(problem);
    free(output);
}
