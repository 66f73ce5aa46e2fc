#include "commands/options/report_flags.h"

#include "base/complain.h"
#include "cuwhy/settings.h"
#include "trace/limits.h"

#include <string.h>

/* With fewer, the stretches of a trace could not hold even a small step. */
enum { FEWEST_ROWS = 10000 };

static report_options chosen;

static bool format_was_named;

static bool choose_format(const char *name)
{
    static const char *const names[] = {
        [FORMAT_TEXT] = "text", [FORMAT_JSON] = "json", [FORMAT_HTML] = "html"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (!strcmp(name, names[i])) {
            chosen.format = (report_format)i;
            return true;
        }
    }
    return false;
}

static bool take_format(const option_row *row, const char *value)
{
    format_was_named = choose_format(value);
    if (!format_was_named)
        complain("unknown format %s; choose from %s", value, row->argument);
    return format_was_named;
}

void report_format_from_name(const char *path)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    if (dot && !format_was_named)
        choose_format(dot + 1);
}

static bool take_glob(const option_row *row, const char *value)
{
    glob_list *globs = row->target;
    PUSH(*globs, copy_string(value));
    return true;
}

static bool take_time(const option_row *row, const char *value)
{
    if (!parse_time(value, row->target))
        complain("--%s takes " TIME_EXAMPLES ", not %s", row->name, value);
    else if (chosen.analysis.scope.to <= chosen.analysis.scope.from &&
             (chosen.analysis.scope.to || row->target == &chosen.analysis.scope.to))
        complain("--to must be later than --from");
    else
        return true;
    return false;
}

static bool take_rows(const option_row *row, const char *value)
{
    char *end = NULL;
    long long rows = strtoll(value, &end, 10);
    bool is_valid = !*end && rows >= FEWEST_ROWS && rows <= ROW_LIMIT;
    if (!is_valid)
        complain("--%s takes a number from %d to %d, not %s", row->name, FEWEST_ROWS, ROW_LIMIT,
                 value);
    chosen.analysis.most_rows = rows;
    return is_valid;
}

const option_row report_flags[] = {
    {.name = "format",
     .argument = "text|json|html",
     .help = "the report's form (default: text)",
     .take = take_format},
    {.name = "streams",
     .help = "list each stream's creator, flags, work and waits",
     .take = option_take_flag,
     .target = &chosen.streams},
    {.name = "all",
     .help = "show every finding, not only the five best",
     .take = option_take_flag,
     .target = &chosen.all},
    {.name = "range",
     .argument = "NAME",
     .help = "judge only the calls made inside these NVTX ranges;\nNAME may be a glob",
     .take = option_take_text,
     .target = &chosen.analysis.scope.range},
    {.name = "from",
     .argument = "TIME",
     .help = "judge only the calls from this long after CUDA started",
     .take = take_time,
     .target = &chosen.analysis.scope.from},
    {.name = "to",
     .argument = "TIME",
     .help = "and only those up to this time",
     .take = take_time,
     .target = &chosen.analysis.scope.to},
    {.name = "whole",
     .help = "judge a Python program's start-up and warm-up too",
     .take = option_take_flag,
     .target = &chosen.analysis.scope.whole},
    {.name = "max-rows",
     .argument = "N",
     .help = "abridge a trace with more calls and operations than\nthis (default: 3000000)",
     .take = take_rows},
    {.name = "mine",
     .argument = "GLOB",
     .help = "treat matching files, modules and functions as your\ncode; may be repeated",
     .take = take_glob,
     .target = &chosen.analysis.border.mine,
     .variable = SETTING_MINE},
    {.name = "library",
     .argument = "GLOB",
     .help = "treat them as a library, and blame their caller;\nmay be repeated",
     .take = take_glob,
     .target = &chosen.analysis.border.library,
     .variable = SETTING_LIBRARY},
    {0},
};

const report_options *chosen_report_options(void)
{
    static bool environment_added;
    if (!environment_added)
        border_from_environment(&chosen.analysis.border);
    environment_added = true;
    return &chosen;
}
