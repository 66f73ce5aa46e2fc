#include "fuzz.h"

#include "base/temporary.h"
#include "base/text_buffer.h"
#include "formats/perfetto.h"
#include "formats/report.h"
#include "trace/import/import.h"

#include <jansson.h>
#include <string.h>

/* The command takes the origin from the trace's file, before it loads the trace. */
static void export_from_origin(void *context, const live_process *live)
{
    perfetto_file *file = context;
    file->origin_ns = live->result->origin_ns;
    perfetto_write_process(file, live);
    perfetto_finish(file);
}

static char *export_trace(const char *path, const report_options *options)
{
    text_buffer buffer;
    perfetto_file file = {.out = text_buffer_open(&buffer), .all = options->all};
    result_request request = {
        .options = &options->analysis, .visit = export_from_origin, .context = &file};
    process_result process;
    bool exported = analyse_process(
        &process, &(trace_source){.path = (char *)path, .trace = (char *)path}, 0, &request);
    arena_free(&process.memory);
    char *text = text_buffer_close(&buffer);
    if (exported)
        return text;
    free(text);
    return NULL;
}

bool analyse_trace(const char *path, uint8_t choices)
{
    static const report_format formats[] = {FORMAT_TEXT, FORMAT_JSON, FORMAT_HTML, FORMAT_TEXT};
    static const scope_request scopes[8] = {
        [5] = {.whole = true}, {.from = MILLISECONDS(1), .to = MILLISECONDS(400)}, {.range = "*"}};
    report_options options = {.format = formats[choices % COUNT_OF(formats)],
                              .all = !(choices & 4),
                              .streams = true,
                              .analysis.scope = scopes[choices >> 5]};
    bool exports = choices % 16 == 15;
    char *text = exports ? export_trace(path, &options)
                         : report_render((char *[]){(char *)path}, 1, &options);
    if (text && exports) {
        json_t *parsed = json_loads(text, 0, NULL);
        require(parsed, "an export is JSON");
        json_decref(parsed);
    } else if (text && options.format == FORMAT_TEXT) {
        require(*text && !strpbrk(text, "\033\r\a"), "a text report cannot steer a terminal");
    }
    /* A range that is not there is refused too. */
    bool accepted = text || options.analysis.scope.range;
    free(text);
    return accepted;
}

void import_and_analyse(const char *path, uint8_t choices)
{
    char *folder = scratch_path("");
    imported_traces traces = {0};
    char *problem = import_profile(path, folder, &traces);
    require(!problem == (traces.count > 0), "there are traces if and only if all is well");
    EACH (each, traces)
        require(analyse_trace(each->path, choices), "an imported trace can be read");
    remove_temporaries();
    free(traces.items);
    free(problem);
    free(folder);
}
