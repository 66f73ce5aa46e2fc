/* Runs the command of `cuwhy check -- COMMAND` under the tracer. */
#include "gate/gate.h"

#include "cli/complain.h"
#include "cli/manifest.h"
#include "cli/program.h"
#include "cli/trace_folder.h"
#include "cli/tracer.h"
#include "cuwhy/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool send_traces_to(const char *folder)
{
    int error = mkdir(folder, ACCESSPERMS) && errno != EEXIST ? errno : try_writing_in(folder);
    if (error) {
        complain("cannot write traces in %s: %s", folder, strerror(error));
        return false;
    }
    char *pattern = NEW_ARRAY(char, 2 * strlen(folder) + sizeof "/");
    char *end = pattern;
    for (const char *next = folder; *next; next++) {
        *end++ = *next;
        if (*next == '%')
            *end++ = '%';
    }
    if (end[-1] != '/')
        *end = '/';
    setenv(SETTING_OUTPUT, pattern, 1);
    free(pattern);
    anchor_output_name();
    return true;
}

/* Returns the scratch folder, or NULL after a complaint. */
static char *prepare(const char *keep)
{
    char *tracer = find_tracer_folder();
    char *scratch = tracer ? make_scratch_folder() : NULL;
    if (!tracer)
        complain("cannot trace: %s; %s", why_no_tracer(), how_to_get_the_tracer());
    bool ready = scratch && send_traces_to(keep ? keep : scratch) &&
                 preload_tracer(tracer, scratch) && create_manifest(scratch);
    free(tracer);
    if (scratch && !ready)
        remove_scratch_folder(scratch);
    /* Tests may compare their stderr with what they expect. */
    setenv(SETTING_WARNINGS, "off", 0);
    return ready ? scratch : NULL;
}

/* run_program gives up standard output, where the verdict is still to go. */
static program_end run_keeping_output(char **argv)
{
    int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    program_end end = run_program(argv);
    if (output >= 0) {
        dup2(output, STDOUT_FILENO);
        close(output);
    }
    return end;
}

bool gather_from_command(gate *g, char **argv, const char *keep, const report_options *options)
{
    char *scratch = prepare(keep);
    if (!scratch)
        return false;
    program_end end = run_keeping_output(argv);
    trace_list traces = await_traces(scratch);
    release_signals();
    if (end.signal)
        PUSH(g->problems, format_string("%s was killed by signal %d (%s)", argv[0], end.signal,
                                        strsignal(end.signal)));
    else if (end.status)
        PUSH(g->problems, format_string("%s exited with status %d", argv[0], end.status));
    if (traces.failed)
        note_incomplete(g, copy_string("a process could not be traced"));
    if (!traces.finished)
        note_incomplete(g, copy_string("a traced process outlived the command"));
    bool interrupted = end.signal == SIGINT;
    bool gathered = end.started && !interrupted &&
                    gather_hazards(g, traces.paths.items, traces.paths.count, options);
    /* Processes that live on may still preload through the folder. */
    if (traces.finished)
        remove_scratch_folder(scratch);
    else
        free(scratch);
    trace_list_free(&traces);
    if (interrupted)
        end_like(end);
    return gathered;
}
