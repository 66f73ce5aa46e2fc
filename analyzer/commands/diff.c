#include "base/complain.h"
#include "base/output_file.h"
#include "base/text_buffer.h"
#include "commands/options/shared_flags.h"
#include "formats/html/measured.h"
#include "formats/json.h"
#include "formats/text/comparison.h"
#include "trace/import/recognise.h"

static const char *output_path;

static const option_row own_options[] = {
    {.name = "output",
     .letter = 'o',
     .argument = "FILE",
     .help =
         "write the comparison there, not to standard output;\na name in .json or .html implies "
         "that format",
     .take = option_take_text,
     .target = &output_path},
    {.name = "format",
     .argument = "text|json|html",
     .help = "the comparison's form (default: text)",
     .take = option_take_report_flag},
    {.name = "all", .help = "list hidden notes as well", .take = option_take_report_flag},
    {.name = "range",
     .argument = "NAME",
     .help = "compare only the calls inside these NVTX ranges",
     .take = option_take_report_flag},
    {.name = "whole",
     .help = "compare a Python program's start-up and warm-up too",
     .take = option_take_report_flag},
    {0},
};

enum { SIDES = 2 };

typedef struct {
    run_result run;
    html_page *page; /* if one is to be written */
} side;

static bool analyse_side(side *one, char *path, const report_options *options)
{
    source_list sources = sources_find(&path, 1);
    if (options->format == FORMAT_HTML)
        one->page = html_page_new(sources.count, SIDES, options->all);
    result_request request = {.options = &options->analysis,
                              .visit = one->page ? html_page_add_process : NULL,
                              .context = one->page};
    bool analysed = analyse_run(&one->run, &sources, &request);
    sources_free(&sources);
    return analysed;
}

static bool write_comparison(const side *before, const side *after, const report_options *options)
{
    comparison c = comparison_of(&before->run, &after->run);
    text_buffer buffer;
    FILE *out = text_buffer_open(&buffer);
    if (options->format == FORMAT_HTML)
        html_write_comparison(out, before->page, after->page, &c, options->all);
    else if (options->format == FORMAT_JSON)
        json_write_comparison(out, &c);
    else
        text_write_comparison(out, &c, options->all);
    char *text = text_buffer_close(&buffer);
    bool written = report_write(output_path, text, options->format);
    free(text);
    comparison_free(&c);
    return written;
}

static int execute(char **operands, size_t count)
{
    if (count != SIDES) {
        complain("diff needs two traces or folders, BEFORE and AFTER; see 'cuwhy diff --help'");
        return STATUS_BAD_INPUT;
    }
    if (!output_is_allowed(output_path, operands, count) || !output_spares_profiles(output_path))
        return STATUS_BAD_INPUT;
    report_format_from_name(output_path);
    const report_options *options = chosen_report_options();
    side sides[SIDES] = {0};
    bool is_done = analyse_side(&sides[0], operands[0], options) &&
                   analyse_side(&sides[1], operands[1], options) &&
                   write_comparison(&sides[0], &sides[1], options);
    for (side *one = sides; one < sides + SIDES; one++) {
        run_result_free(&one->run);
        if (one->page)
            html_page_free(one->page);
    }
    return is_done ? STATUS_DONE : STATUS_BAD_INPUT;
}

const command diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "compare two runs, before and after a change",
    .description = "Shows the findings that were fixed, are new or changed, and the real gain\n"
                   "beside the predicted one. Each run is a trace, a profile or a folder.\n",
    .examples = "  cuwhy diff before.db after.db\n"
                "  cuwhy diff before.db after.db -o change.html\n"
                "  cuwhy diff main-traces/ branch-traces/ --format json\n",
    .options = {own_options, border_flags},
    .execute = execute,
};
