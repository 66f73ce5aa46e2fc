#include "formats/report.h"

#include "base/colour.h"
#include "base/output_file.h"
#include "base/text_buffer.h"
#include "formats/html/page.h"
#include "formats/json.h"
#include "formats/text/report.h"

#include <unistd.h>

static char *render_sources(const source_list *sources, const report_options *options)
{
    bool is_page = options->format == FORMAT_HTML;
    html_page *page = is_page ? html_page_new(sources->count, 1, options->all) : NULL;
    result_request request = {.options = &options->analysis,
                              .with_streams = !is_page,
                              .with_pictures = options->format == FORMAT_TEXT,
                              .visit = is_page ? html_page_add_process : NULL,
                              .context = page};
    run_result run;
    char *text = NULL;
    if (analyse_run(&run, sources, &request)) {
        text_buffer buffer;
        FILE *out = text_buffer_open(&buffer);
        if (is_page)
            html_page_write(out, page, &run);
        else if (options->format == FORMAT_JSON)
            json_write_report(out, &run);
        else
            text_write_report(out, &run, (text_detail){options->all, options->streams});
        text = text_buffer_close(&buffer);
    }
    run_result_free(&run);
    if (is_page)
        html_page_free(page);
    return text;
}

char *report_render(char *const *paths, size_t count, const report_options *options)
{
    source_list sources = sources_find(paths, count);
    char *text = render_sources(&sources, options);
    sources_free(&sources);
    return text;
}

void report_print(FILE *to, const char *report, report_format format)
{
    if (format == FORMAT_TEXT)
        colour_print(to, report);
    else
        fputs(report, to);
}

bool report_write(const char *path, const char *report, report_format format)
{
    if (path || !isatty(STDOUT_FILENO))
        return write_output(path, report);
    report_print(stdout, report, format);
    return true;
}
