#include "base/colour.h"
#include "base/complain.h"
#include "base/text_buffer.h"
#include "commands/options/shared_flags.h"
#include "formats/json.h"
#include "formats/text/comparison.h"

#include <string.h>

static bool as_json;

static bool take_format(const option_row *row, const char *value)
{
    as_json = !strcmp(value, "json");
    bool known = as_json || !strcmp(value, "text");
    if (!known)
        complain("unknown format %s; choose from %s", value, row->argument);
    return known;
}

static const option_row own_options[] = {
    {.name = "format",
     .argument = "text|json",
     .help = "the comparison's form (default: text)",
     .take = take_format},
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

static bool analyse_side(run_result *run, char *path)
{
    source_list sources = sources_find(&path, 1);
    result_request request = {.options = &chosen_report_options()->analysis};
    bool analysed = analyse_run(run, &sources, &request);
    sources_free(&sources);
    return analysed;
}

static void print_comparison(const run_result *before, const run_result *after)
{
    comparison c = comparison_of(before, after);
    if (as_json) {
        json_write_comparison(stdout, &c);
    } else {
        text_buffer buffer;
        text_write_comparison(text_buffer_open(&buffer), &c, chosen_report_options()->all);
        char *text = text_buffer_close(&buffer);
        colour_print(stdout, text);
        free(text);
    }
    comparison_free(&c);
}

static int execute(char **operands, size_t count)
{
    if (count != 2) {
        complain("diff needs two traces or folders, BEFORE and AFTER; see 'cuwhy diff --help'");
        return STATUS_BAD_INPUT;
    }
    run_result before = {0}, after = {0};
    bool analysed = analyse_side(&before, operands[0]) && analyse_side(&after, operands[1]);
    if (analysed)
        print_comparison(&before, &after);
    run_result_free(&before);
    run_result_free(&after);
    return analysed ? STATUS_DONE : STATUS_BAD_INPUT;
}

const command diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "compare two runs, before and after a change",
    .description = "Shows the findings that were fixed, are new or changed, and the real gain\n"
                   "beside the predicted one. Each run is a trace, a profile or a folder.\n",
    .examples = "  cuwhy diff before.db after.db\n"
                "  cuwhy diff main-traces/ branch-traces/ --format json\n",
    .options = {own_options, border_flags},
    .execute = execute,
};
