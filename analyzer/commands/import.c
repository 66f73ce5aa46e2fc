/* Traces are made under temporary names, and those of a profile get their own only once all of them
 * are complete and may have them. */
#include "base/complain.h"
#include "base/string_list.h"
#include "base/temporary.h"
#include "commands/options/command.h"
#include "common/text.h"
#include "trace/file.h"
#include "trace/sources.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *output_path;

static const option_row own_options[] = {
    {.name = "output",
     .letter = 'o',
     .argument = "TRACE",
     .help = "the trace, or a folder for it (default: FILE's name with .db)",
     .take = option_take_text,
     .target = &output_path},
    {0},
};

typedef struct {
    source_list sources;
    char *folder;      /* empty, or ending in a slash */
    const char *name;  /* NULL unless the user chose it */
    string_list paths; /* by source */
} placement;

static bool is_folder(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

static placement choose_folder(char **files, size_t count)
{
    const char *output = output_path ? output_path : "", *name = base_name(output);
    if (*name && count == 1 && !is_folder(files[0]) && !is_folder(output))
        return (placement){.folder = checked(strndup(output, (size_t)(name - output))),
                           .name = name};
    return (placement){.folder = format_string("%s%s", output, *name ? "/" : "")};
}

/* A new string. Temporary files there are on the right file system, and leave no folder behind. */
static char *nearest_existing(const char *folder)
{
    char *path = copy_string(folder);
    for (size_t end = strlen(path); end && !is_folder(path); path[end] = '\0')
        for (end--; end && path[end - 1] != '/';)
            end--;
    return path;
}

static bool make_folders(char *path)
{
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        bool exists = is_folder(path) || !mkdir(path, ACCESSPERMS) || errno == EEXIST;
        *slash = '/';
        if (!exists)
            return false;
    }
    return true;
}

/* The profile's name after those of `depth` folders around it: r1-trace for r1/trace.json. */
static char *stem_of(const char *path, size_t depth)
{
    size_t end = profile_stem_length(path), start = end;
    while (start && (path[start - 1] != '/' || depth--))
        start--;
    while (path + start < base_name(path) && strchr("./", path[start]))
        start++;
    char *stem = checked(strndup(path + start, end - start));
    for (char *slash = stem; (slash = strchr(slash, '/'));)
        *slash = '-';
    return stem;
}

static char *path_for(const placement *p, const trace_source *source, size_t depth)
{
    const char *dot = p->name ? strrchr(p->name, '.') : NULL;
    const char *suffix = !p->name ? ".db" : dot ? dot : "";
    char *stem = p->name ? checked(strndup(p->name, strlen(p->name) - strlen(suffix)))
                         : stem_of(source->path, depth);
    char *path = source->imported.pid
                     ? format_string("%s%s-%d%s", p->folder, stem, source->imported.pid, suffix)
                     : format_string("%s%s%s", p->folder, stem, suffix);
    free(stem);
    return path;
}

/* The first source that is to be written to the same path as this one. */
static size_t first_with_path(const placement *p, size_t index)
{
    size_t first = 0;
    while (first < index && (p->sources.items[first].problem ||
                             strcmp(p->paths.items[first], p->paths.items[index]) != 0))
        first++;
    return first;
}

/* Names take in as many folders as are needed to tell the profiles apart. */
static void choose_paths(placement *p)
{
    /* Deeper than any launcher nests the folders of ranks. */
    enum { MOST_FOLDERS_IN_A_NAME = 8 };
    bool clashes = true;
    for (size_t depth = 0; clashes && depth <= MOST_FOLDERS_IN_A_NAME; depth++) {
        FREE_STRINGS(p->paths);
        p->paths = (string_list){0};
        clashes = false;
        for (size_t i = 0; i < p->sources.count; i++) {
            PUSH(p->paths, path_for(p, &p->sources.items[i], depth));
            clashes |= !p->sources.items[i].problem && first_with_path(p, i) != i;
        }
    }
}

static char *cannot_write(const char *path)
{
    return format_string("cannot write %s: %s", path, strerror(errno));
}

/* Only an imported trace may be replaced, since it can be made again and a recording cannot. That
 * also protects the input. Another profile's trace is replaced only if the user has named it. */
static char *replacement_problem(const placement *p, const char *path, const char *profile)
{
    struct stat status;
    if (lstat(path, &status))
        return errno == ENOENT ? NULL : cannot_write(path);
    char *tool = S_ISREG(status.st_mode) ? read_meta_text(path, "source") : NULL;
    char *earlier = read_meta_text(path, "imported_from"), *own = provenance_of(profile);
    size_t stem = profile_stem_length(own);
    char *problem = NULL;
    if (!tool || !strcmp(tool, "cuwhy"))
        problem = format_string("will not overwrite %s: it is not an imported trace", path);
    else if (!p->name && earlier &&
             (profile_stem_length(earlier) != stem || strncmp(earlier, own, stem) != 0))
        problem = format_string("will not overwrite %s: it is the trace of %s; import both at "
                                "once, or name the trace with -o",
                                path, earlier);
    else if (access(path, W_OK))
        problem = cannot_write(path);
    free(tool);
    free(earlier);
    free(own);
    return problem;
}

static char *placing_problem(const placement *p, size_t index)
{
    const trace_source *source = &p->sources.items[index];
    if (source->problem)
        return copy_string(source->problem);
    if (first_with_path(p, index) != index)
        return format_string("two processes would both be written to %s", p->paths.items[index]);
    return replacement_problem(p, p->paths.items[index], source->path);
}

static char *place_trace(const trace_source *source, char *path)
{
    bool replaces = !access(path, F_OK);
    if (!make_folders(path) || rename(source->trace, path))
        return cannot_write(path);
    char *name = printable(path);
    printf("wrote %s (GPU operations: %lld)%s\n", name, (long long)source->imported.operations,
           replaces ? ", in place of an earlier import" : "");
    free(name);
    return NULL;
}

/* The sources from `first` up to `end` are those of one profile. */
static bool place_profile(const placement *p, size_t first, size_t end)
{
    char *problem = NULL;
    for (size_t i = first; !problem && i < end; i++)
        problem = placing_problem(p, i);
    for (size_t i = first; !problem && i < end; i++)
        problem = place_trace(&p->sources.items[i], p->paths.items[i]);
    if (!problem)
        return true;
    complain("%s: %s", p->sources.items[first].path, problem);
    free(problem);
    return false;
}

static int execute(char **files, size_t count)
{
    if (!count) {
        complain("import needs a profile, or a folder of profiles; see 'cuwhy import --help'");
        return STATUS_BAD_INPUT;
    }
    if (output_path && (!*output_path || !strcmp(output_path, "-"))) {
        complain("a trace is a database, so -o needs the name of a file or folder");
        return STATUS_BAD_INPUT;
    }
    placement p = choose_folder(files, count);
    char *workplace = nearest_existing(p.folder);
    p.sources = sources_import(files, count, *workplace ? workplace : ".");
    choose_paths(&p);
    bool placed = true;
    for (size_t first = 0, end = 0; first < p.sources.count; first = end) {
        const trace_source *sources = p.sources.items;
        while (end < p.sources.count && !strcmp(sources[end].path, sources[first].path))
            end++;
        placed &= place_profile(&p, first, end);
    }
    sources_free(&p.sources);
    remove_temporaries();
    FREE_STRINGS(p.paths);
    free(p.folder);
    free(workplace);
    return placed ? STATUS_DONE : STATUS_BAD_INPUT;
}

const command import_command = {
    .name = "import",
    .operands = "FILE...",
    .summary = "convert Nsight Systems or PyTorch profiles into traces",
    .description =
        "FILE is a report or SQLite export of Nsight Systems, the JSON of torch.profiler,\n"
        "or a folder of those. Each process gives one trace. The other commands take\n"
        "profiles too, so import only to keep the traces or to query them.\n",
    .examples = "  cuwhy import app.nsys-rep\n"
                "  cuwhy import step.pt.trace.json.gz -o step.db\n"
                "  cuwhy import profiles/ -o traces/\n",
    .options = {own_options},
    .execute = execute,
};
