#include "base/colour.h"
#include "base/complain.h"
#include "base/output_file.h"
#include "base/text_buffer.h"
#include "commands/gate/gate.h"
#include "commands/options/shared_flags.h"
#include "commands/tracing/tracer.h"
#include "cuwhy/settings.h"
#include "rules/catalog.h"
#include "trace/import/recognise.h"

#include <string.h>
#include <unistd.h>

static gate the_gate;
static VECTOR(const char *) entry_files;
static VECTOR(bool) is_baseline; /* for each of those; else it holds suppressions */
static const char *baseline_to_write, *sarif_path, *trace_folder_to_keep;

static bool add_condition(gate_policy *policy, const char *word)
{
    for (severity level = 0; level < COUNT_OF(severity_names); level++) {
        if (!strcmp(word, severity_names[level])) {
            policy->least_severity =
                policy->by_severity ? MIN(policy->least_severity, level) : level;
            policy->by_severity = true;
            return true;
        }
    }
    if (glob_names_a_rule(word)) {
        PUSH(policy->rules, copy_string(word));
        return true;
    }
    char *advice = rule_suggestion(word);
    complain("--fail-on: '%s' is not note, warning, error or a rule; %s", word, advice);
    free(advice);
    return false;
}

static bool take_conditions(const option_row *row, const char *value)
{
    char *list = copy_string(value);
    bool understood = true;
    for (char *rest = list; understood && rest;)
        understood = add_condition(row->target, strsep(&rest, ","));
    free(list);
    return understood;
}

static bool take_threshold(const option_row *row, const char *value)
{
    gate_policy *policy = row->target;
    char *unit = NULL;
    double number = strtod(value, &unit);
    bool is_share = unit > value && !strcmp(unit, "%") && number >= 0 && number < 100;
    policy->most_gain = 0;
    policy->most_share = is_share ? number / 100 : 0;
    /* A bare number could be meant as either. */
    policy->by_gain = is_share || (*unit && parse_time(value, &policy->most_gain));
    if (!policy->by_gain)
        complain("--%s takes a share such as 5%% or a time such as 2ms, not %s", row->name, value);
    return policy->by_gain;
}

static bool take_entry_file(const option_row *row, const char *value)
{
    PUSH(entry_files, value);
    PUSH(is_baseline, row->target != NULL);
    return !row->target || option_take_flag(row, value);
}

static const option_row own_options[] = {
    {.name = "fail-on",
     .argument = "LIST",
     .help = "fail on these rules (globs), or on this severity and\n"
             "above: note, warning, error; separate with commas",
     .take = take_conditions,
     .target = &the_gate.policy},
    {.name = "max-gain",
     .argument = "GAIN",
     .help = "fail if one fix would save more than this (5%, 2ms)",
     .take = take_threshold,
     .target = &the_gate.policy},
    {.name = "baseline",
     .argument = "FILE",
     .help = "fail only on findings that FILE lacks, notes too",
     .take = take_entry_file,
     .target = &the_gate.policy.has_baseline},
    {.name = "suppress",
     .argument = "FILE",
     .help = "accept the findings in FILE, and gate as without it",
     .take = take_entry_file},
    {.name = "write-baseline",
     .argument = "FILE",
     .help = "create or update FILE to accept this run",
     .take = option_take_text,
     .target = &baseline_to_write},
    {.name = "timing-rules",
     .help = "include the rules that depend on timing in baselines",
     .take = option_take_flag,
     .target = &the_gate.policy.timing_rules},
    {.name = "sarif",
     .argument = "FILE",
     .help = "also write the findings there, as SARIF 2.1.0",
     .take = option_take_text,
     .target = &sarif_path},
    {.name = "keep",
     .argument = "FOLDER",
     .help = "keep the command's traces there",
     .take = option_take_text,
     .target = &trace_folder_to_keep},
    {.name = "allow-incomplete",
     .help = "do not fail on an incomplete trace",
     .take = option_take_flag,
     .target = &the_gate.policy.allow_incomplete},
    {.name = "allow-empty",
     .help = "do not fail on a run with no CUDA work",
     .take = option_take_flag,
     .target = &the_gate.policy.allow_empty},
    {0},
};

static bool usage_is_sound(char **operands, size_t count, bool runs)
{
    if (!count)
        complain("check needs traces, or -- and a command; see 'cuwhy check --help'");
    else if (trace_folder_to_keep && !runs)
        complain("--keep is for the traces of a command; put -- before the command");
    else if (baseline_to_write && the_gate.policy.has_baseline)
        complain("give either --baseline or --write-baseline");
    else if (baseline_to_write && sarif_path && !strcmp(baseline_to_write, sarif_path))
        complain("--sarif and --write-baseline need different files");
    else
        return output_is_allowed(sarif_path, (char *const *)entry_files.items, entry_files.count) &&
               output_is_allowed(sarif_path, operands, count) &&
               output_spares_profiles(sarif_path) &&
               output_is_allowed(baseline_to_write, operands, count);
    return false;
}

static bool is_stdout(const char *path)
{
    return path && !strcmp(path, "-");
}

static bool load_entries(gate *g, char **old_baseline)
{
    g->policy.has_baseline |= baseline_to_write != NULL;
    if (baseline_to_write && !is_stdout(baseline_to_write) && !access(baseline_to_write, F_OK) &&
        !gate_load_baseline(g, baseline_to_write, old_baseline))
        return false;
    bool loaded = true;
    for (size_t i = 0; loaded && i < entry_files.count; i++) {
        char *text = NULL;
        loaded = gate_load_baseline(g, entry_files.items[i], &text);
        int *oldest = &g->policy.baseline_format;
        if (loaded && is_baseline.items[i])
            *oldest = MIN(*oldest ? *oldest : BASELINE_VERSION, baseline_format_of(text));
        free(text);
    }
    return loaded;
}

/* The run is then judged by the new text, as the next one will be. */
static bool renew_baseline(gate *g, const char *old)
{
    char *text = gate_updated_baseline(g, baseline_to_write, old);
    baseline_entries_free(&g->entries);
    EACH (gated, g->findings)
        gated->accepted_by = gated->outgrown = NULL;
    char *problem = baseline_parse(&g->entries, baseline_to_write, text, strlen(text));
    if (problem)
        complain("cannot write %s", problem);
    bool renewed = !problem && write_output(baseline_to_write, text);
    free(problem);
    free(text);
    EACH (path, entry_files)
        renewed = renewed && gate_load_baseline(g, *path, NULL);
    gate_decide(g);
    return renewed;
}

static void print_verdict(FILE *to, const gate *g)
{
    text_buffer buffer;
    gate_write_verdict(text_buffer_open(&buffer), g);
    char *text = text_buffer_close(&buffer);
    colour_print(to, text);
    free(text);
}

static bool write_sarif(const gate *g)
{
    output_file output;
    if (!open_output(&output, sarif_path))
        return false;
    gate_write_sarif(output.stream, g);
    return finish_output(&output);
}

static void remark_on_new_findings(gate *g)
{
    size_t count = 0;
    EACH (gated, g->findings)
        count += !gated->accepted_by && gate_is_too_new(&g->policy, gated->finding) &&
                 gate_baselines_cover(&g->policy, gated->finding->rule, gated->finding->severity);
    if (count)
        PUSH(g->remarks,
             format_string("%zu finding%s newer than the baseline's format %d, and not gated; "
                           "--write-baseline upgrades it",
                           count, count == 1 ? " is of a kind" : "s are of kinds",
                           g->policy.baseline_format));
}

static int conclude(gate *g, const char *old_baseline)
{
    gate_decide(g);
    remark_on_new_findings(g);
    if (baseline_to_write && !g->problems.count && !renew_baseline(g, old_baseline))
        return STATUS_BAD_INPUT;
    if (baseline_to_write && !is_stdout(baseline_to_write))
        PUSH(g->remarks,
             format_string(g->problems.count ? "did not write %s" : "wrote %s", baseline_to_write));
    print_verdict(is_stdout(sarif_path) || is_stdout(baseline_to_write) ? stderr : stdout, g);
    if (sarif_path && !write_sarif(g))
        return STATUS_BAD_INPUT;
    return g->problems.count || gate_count_failures(g) ? STATUS_GATE_FAILED : STATUS_DONE;
}

static int execute(char **operands, size_t count)
{
    gate *g = &the_gate;
    /* getopt leaves a "--" just before the operands. */
    bool runs = !strcmp(operands[-1], "--");
    analysis_options options = chosen_report_options()->analysis;
    options.scope.whole = true;
    char *old_baseline = NULL;
    bool gathered = usage_is_sound(operands, count, runs) && load_entries(g, &old_baseline) &&
                    (runs ? gate_gather_from_command(g, operands, trace_folder_to_keep, &options)
                          : gate_gather(g, operands, count, &options));
    int status = gathered ? conclude(g, old_baseline) : STATUS_BAD_INPUT;
    free(old_baseline);
    free(entry_files.items);
    free(is_baseline.items);
    gate_free(g);
    return status;
}

const command check_command = {
    .name = "check",
    .operands = "TRACE... | -- COMMAND [ARGUMENT...]",
    .summary = "fail a CI job on chosen or new findings",
    .description = "Judges traces, or traces COMMAND and judges that. With no option it fails on\n"
                   "warnings and errors. It also fails if COMMAND does, if a trace is incomplete,\n"
                   "or if there was no CUDA work. Status: 0 passed, 1 failed, 2 bad input.\n",
    .examples = "  cuwhy check --fail-on error,default-stream -- ctest\n"
                "  cuwhy check --write-baseline cuwhy.baseline -- pytest\n"
                "  cuwhy check --baseline cuwhy.baseline --sarif cuwhy.sarif -- pytest\n"
                "  cuwhy check --max-gain 5% traces/\n",
    .options = {own_options, watch_flags, border_flags},
    .execute = execute,
};
