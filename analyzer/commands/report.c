#include "base/complain.h"
#include "base/output_file.h"
#include "commands/options/command.h"
#include "commands/options/report_flags.h"
#include "trace/import/recognise.h"

static const char *output_path;

static const option_row own_options[] = {
    {.name = "output",
     .letter = 'o',
     .argument = "FILE",
     .help = "write the report there, not to standard output;\na name in .json or .html implies "
             "that format",
     .take = option_take_text,
     .target = &output_path},
    {0},
};

static int execute(char **traces, size_t count)
{
    if (!count) {
        complain("report needs a trace, or a folder of traces; see 'cuwhy report --help'");
        return STATUS_BAD_INPUT;
    }
    if (!output_is_allowed(output_path, traces, count) || !output_spares_profiles(output_path))
        return STATUS_BAD_INPUT;
    report_format_from_name(output_path);
    const report_options *options = chosen_report_options();
    char *report = report_render(traces, count, options);
    bool written = report && report_write(output_path, report, options->format);
    free(report);
    return written ? STATUS_DONE : STATUS_BAD_INPUT;
}

const command report_command = {
    .name = "report",
    .operands = "TRACE...",
    .summary = "analyze traces or profiles",
    .description = "Shows how much GPU work overlapped, and which lines kept the rest apart.\n"
                   "TRACE may also be a summary, a profile of Nsight Systems or PyTorch, or a\n"
                   "folder of those. It needs no GPU, and its status is 0 whatever it finds.\n",
    .examples = "  cuwhy report cuwhy-app-4711.db\n"
                "  cuwhy report traces/ --format json -o report.json\n"
                "  cuwhy report app.db --format html -o report.html\n"
                "  cuwhy report app.db --all --library 'third_party/*'\n",
    .options = {own_options, report_flags},
    .execute = execute,
};
