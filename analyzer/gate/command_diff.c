#include "cli/colour.h"
#include "cli/complain.h"
#include "gate/diff.h"
#include "gate/shared_flags.h"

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
    {.name = "all", .help = "list harmless notes as well", .take = take_report_flag},
    {.name = "range",
     .argument = "NAME",
     .help = "compare only the calls inside these NVTX ranges",
     .take = take_report_flag},
    {.name = "whole",
     .help = "compare a Python program's start-up and warm-up too",
     .take = take_report_flag},
    {0},
};

static void print_comparison(const json_t *diff, bool all)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = checked(open_memstream(&text, &length));
    write_text_diff(out, diff, all);
    fclose(out);
    print_report(stdout, checked(text), FORMAT_TEXT);
    free(text);
}

static int execute(char **operands, size_t count)
{
    if (count != 2) {
        complain("diff needs two traces or folders, BEFORE and AFTER; see 'cuwhy diff --help'");
        return STATUS_BAD_INPUT;
    }
    const char *const *paths = (const char *const *)operands;
    const report_options *options = chosen_report_options();
    json_t *before = analyse_paths(paths, 1, options);
    json_t *after = before ? analyse_paths(paths + 1, 1, options) : NULL;
    json_t *diff = after ? compare_reports(before, after) : NULL;
    int status = diff ? STATUS_DONE : STATUS_BAD_INPUT;
    if (diff && as_json) {
        json_dumpf(diff, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (diff) {
        print_comparison(diff, options->all);
    }
    json_decref(diff);
    json_decref(after);
    json_decref(before);
    return status;
}

const command diff_command = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "compare two runs, before and after a change",
    .description = "Shows the findings that were fixed, are new or changed, and the real gain\n"
                   "beside the predicted one. Each run is a trace, or a folder of traces.\n",
    .examples = "  cuwhy diff before.db after.db\n"
                "  cuwhy diff main-traces/ branch-traces/ --format json\n",
    .options = {own_options, border_flags},
    .execute = execute,
};
