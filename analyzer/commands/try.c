#include "base/complain.h"
#include "base/output_file.h"
#include "base/text_buffer.h"
#include "commands/options/shared_flags.h"
#include "commands/tracing/tracer.h"
#include "commands/trying/experiment.h"
#include "common/text.h"
#include "cuwhy/settings.h"
#include "formats/html/measured.h"
#include "formats/text/trials.h"
#include "formats/trials_json.h"

#include <string.h>
#include <time.h>

/* Three runs are the fewest that show a spread worth the name. */
enum { DEFAULT_RUNS = 3, MOST_RUNS = 10000 };

static const char *output_path, *save_path;
static nanos budget = MILLISECONDS(120000);
static int64_t least_runs = DEFAULT_RUNS;

static bool take_budget(const option_row *row, const char *value)
{
    bool known = parse_time(value, &budget);
    if (!known)
        complain("--%s: %s is not " TIME_EXAMPLES, row->name, value);
    return known;
}

static bool take_runs(const option_row *row, const char *value)
{
    char *end = NULL;
    least_runs = strtoll(value, &end, 10);
    bool known = !*end && least_runs >= 1 && least_runs <= MOST_RUNS;
    if (!known)
        complain("--%s: %s is not a number from 1 to %d", row->name, value, MOST_RUNS);
    return known;
}

static const option_row own_options[] = {
    {.name = "output",
     .letter = 'o',
     .argument = "FILE",
     .help = "write the result there instead of to stdout",
     .take = option_take_text,
     .target = &output_path},
    {.name = "format",
     .argument = "text|json|html",
     .help = "the result's form (default: text, unless FILE ends\nin .json or .html)",
     .take = option_take_report_flag},
    {.name = "all",
     .help = "also try the notes that have a gain, and give every\nfinding a card on the page",
     .take = option_take_report_flag},
    {.name = "save",
     .argument = "FILE",
     .help = "keep the proven fixes there, for 'cuwhy run --apply'",
     .take = option_take_text,
     .target = &save_path},
    {.name = "budget",
     .argument = "TIME",
     .help = "repeat runs that are not yet clear of the noise until\nthis much time is spent "
             "(default: 2m)",
     .take = take_budget},
    {.name = "runs",
     .argument = "N",
     .help = "time each fix at least this often, even beyond the\nbudget (default: 3)",
     .take = take_runs},
    {.name = "whole",
     .help = "judge a Python program's start-up and warm-up too",
     .take = option_take_report_flag},
    {0},
};

/* Before the runs, which may take minutes. */
static bool can_write(const char *path, char **program, size_t count)
{
    output_file probe;
    if (!output_is_allowed(path, program, count) || !open_output(&probe, path))
        return false;
    abandon_output(&probe);
    return true;
}

/* A new string, which is the same for all spellings, even if the file is not there yet. */
static char *full_path(const char *path)
{
    char *full = realpath(path, NULL);
    if (full)
        return full;
    char *folder = format_string("%.*s.", (int)(base_name(path) - path), path);
    char *full_folder = realpath(folder, NULL);
    full = format_string("%s/%s", full_folder ? full_folder : folder, base_name(path));
    free(full_folder);
    free(folder);
    return full;
}

static bool is_one_file(const char *path, const char *other_path)
{
    char *one = full_path(path), *other = full_path(other_path);
    bool is_same = !strcmp(one, other);
    free(one);
    free(other);
    return is_same;
}

static bool is_usable(char **program, size_t count)
{
    if (!count)
        complain("try needs a command to run; see 'cuwhy try --help'");
    else if (save_path && is_one_file(save_path, output_path ? output_path : "-"))
        complain("--save needs a file of its own");
    else
        return can_write(output_path, program, count) && can_write(save_path, program, count);
    return false;
}

static bool write_result(const experiment *e, const trials_result *tried)
{
    bool as_json = e->output->format == FORMAT_JSON;
    text_buffer buffer;
    FILE *out = text_buffer_open(&buffer);
    if (e->page)
        html_write_trials(out, e->page, tried);
    else
        (as_json ? json_write_trials : text_write_trials)(out, tried);
    char *text = text_buffer_close(&buffer);
    bool written = write_output(output_path, text);
    free(text);
    fflush(stdout);
    /* The JSON has no place for them. */
    EACH (caveat, tried->caveats)
        if (as_json)
            complain("%s", caveat->text);
    return written;
}

static bool report(const experiment *e)
{
    trials_result tried = judge_experiment(e);
    bool written = write_result(e, &tried);
    if (save_path && (e->runner.interrupted_by || e->has_failed))
        complain("the runs were cut short, so %s is not written", save_path);
    else if (save_path)
        written &= save_proven_fixes(e, &tried, save_path);
    trials_result_free(&tried);
    return written;
}

static void experiment_free(experiment *e)
{
    EACH (t, e->trials) {
        free(t->findings.items);
        fix_free(&t->remedy);
        outcomes_free(&t->runs);
    }
    EACH (test, e->races) {
        outcomes_free(&test->in_order);
        outcomes_free(&test->reversed);
        outcomes_free(&test->slowed);
    }
    outcomes_free(&e->plain);
    free(e->trials.items);
    free(e->races.items);

    run_fixes_free(&e->fixes);
    run_result_free(&e->run);
    if (e->page)
        html_page_free(e->page);
}

static int execute(char **program, size_t count)
{
    if (!is_usable(program, count))
        return STATUS_BAD_INPUT;
    report_format_from_name(output_path);
    experiment e = {.output = chosen_report_options(),
                    .options = &chosen_report_options()->analysis,
                    .least_runs = least_runs,
                    .deadline = monotonic_time() + budget,
                    .began = time(NULL)};
    bool is_done = trace_and_analyse(&e, program);
    if (is_done) {
        choose_trials(&e);
        run_experiment(&e);
        is_done = report(&e) && !e.has_failed;
    }
    if (e.runner.scratch)
        runner_end(&e.runner);
    experiment_free(&e);
    return is_done ? STATUS_DONE : STATUS_BAD_INPUT;
}

const command try_command = {
    .name = "try",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .summary = "apply each fix to the unmodified program, and measure its gain",
    .description = "Traces COMMAND once, then runs it many times, with and without each warning's\n"
                   "fix, and in both orders of each race. Reports the measured gains, and whether\n"
                   "the results stayed the same. The command's own output is not shown.\n",
    .examples = "  cuwhy try ./app --size 4096\n"
                "  cuwhy try -o trials.html ./app\n"
                "  cuwhy try --budget 10m --save train.fixes -- python train.py --steps 50\n",
    .options = {own_options, watch_flags, window_flags, border_flags},
    .runs_a_program = true,
    .execute = execute,
};
