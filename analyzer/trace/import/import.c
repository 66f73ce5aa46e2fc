/* Brings a profile, step by step, into a form that an importer reads. */
#include "trace/import/import.h"

#include "base/phrase.h"
#include "base/progress.h"
#include "base/temporary.h"
#include "trace/file.h"
#include "trace/import/nsys.h"
#include "trace/import/nsys_command.h"
#include "trace/import/pytorch.h"
#include "trace/import/recognise.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const char *path, *folder;
    input in;
    imported_traces *traces;
} job;

static char *cannot_write(const char *path)
{
    return format_string("cannot write %s: %s", path, strerror(errno));
}

char *provenance_of(const char *path)
{
    char *resolved = realpath(path, NULL);
    return resolved ? resolved : copy_string(path);
}

static void begin_trace(job *j, draft *d, int pid)
{
    const char *path = name_temporary(j->folder, phrase_of("%zu.db", j->traces->count).text);
    PUSH(*j->traces, (imported_trace){.path = path, .pid = pid});
    draft_open(d, path);
    char *provenance = provenance_of(j->path);
    set_meta_text(d, "imported_from", provenance);
    free(provenance);
}

static char *end_trace(job *j, draft *d)
{
    LAST(*j->traces).operations = d->operations;
    return draft_close(d);
}

/* SQLite and nsys need a plain file, and nsys one with a name that it cannot take for a pattern or
 * an option. */
static char *put_plainly(job *j, const char *plain)
{
    if (j->in.size && gzdirect(j->in.file)) {
        char *original = provenance_of(j->path);
        bool linked = !symlink(original, plain);
        free(original);
        if (linked)
            return NULL;
    }
    FILE *file = fopen(plain, "wbe");
    if (!file)
        return cannot_write(plain);
    char *problem = NULL;
    while (!problem && j->in.length)
        problem =
            fwrite(j->in.piece, j->in.length, 1, file) ? input_next(&j->in) : cannot_write(plain);
    return fclose(file) && !problem ? cannot_write(plain) : problem;
}

static char *import_processes(job *j, const char *path)
{
    nsys_export export;
    char *problem = nsys_open(&export, path);
    for (size_t i = 0; !problem && i < export.processes.count; i++) {
        int64_t process = export.processes.items[i];
        draft d;
        begin_trace(j, &d, export.processes.count > 1 ? nsys_pid(process) : 0);
        import_nsys(&d, &export, process);
        problem = end_trace(j, &d);
    }
    nsys_close(&export);
    return problem;
}

static char *export_report(job *j, const char *export)
{
    bool is_old = !fnmatch("*.qdrep?(.gz)", j->path, FNM_EXTMATCH);
    const char *report = name_temporary(j->folder, is_old ? "report.qdrep" : "report.nsys-rep");
    char *problem = put_plainly(j, report);
    if (!problem)
        problem = run_nsys_export(report, export, name_temporary(j->folder, "nsys.log"));
    unlink(report);
    return problem;
}

static char *import_from_nsys(job *j, bool is_report)
{
    const char *export = name_temporary(j->folder, "export.sqlite");
    char *problem = is_report ? export_report(j, export) : put_plainly(j, export);
    if (!problem)
        problem = import_processes(j, export);
    unlink(export);
    return problem;
}

static char *import_json(job *j)
{
    draft d;
    begin_trace(j, &d, 0);
    import_pytorch(&d, &j->in);
    return end_trace(j, &d);
}

static char *import_by_content(job *j, const char *parent)
{
    content found = content_of_input(&j->in);
    if (is_trace_header(j->in.piece, j->in.length))
        return copy_string("it is a cuwhy trace already; give it to 'cuwhy report', unpacked");
    if (found == CONTENT_UTF16)
        return copy_string("it is UTF-16 text; save it as UTF-8");
    if (found == CONTENT_UNKNOWN)
        return copy_string("neither a report or an SQLite export of Nsight Systems, nor PyTorch "
                           "profiler JSON");
    show_step("reading");
    j->folder = make_temporary_folder(parent);
    if (!j->folder)
        return format_string("cannot write in %s: %s", parent, strerror(errno));
    if (found == CONTENT_NSYS_EXPORT || found == CONTENT_NSYS_REPORT)
        return import_from_nsys(j, found == CONTENT_NSYS_REPORT);
    return import_json(j);
}

char *import_profile(const char *path, const char *parent, imported_traces *traces)
{
    job j = {.path = path, .traces = traces};
    char *problem = input_open(&j.in, path);
    if (!problem)
        problem = import_by_content(&j, parent);
    input_close(&j.in);
    for (; problem && traces->count; traces->count--)
        unlink(LAST(*traces).path);
    return problem;
}
