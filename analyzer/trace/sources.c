#include "trace/sources.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "common/map.h"
#include "common/text.h"
#include "cuwhy/settings.h"
#include "trace/file.h"
#include "trace/folder.h"
#include "trace/identity.h"
#include "trace/import/recognise.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What is neither is left to the loader, which says why it is no trace. */
static bool is_for_importer(const char *path)
{
    if (kind_of_file(path) != FILE_OTHER)
        return false;
    content found = content_of_file(path);
    return found != CONTENT_UNKNOWN && found != CONTENT_OTHER_DATABASE;
}

static void add_file(source_list *sources, const char *path, bool with_traces)
{
    bool imports = !with_traces || is_for_importer(path);
    PUSH(*sources, (trace_source){.path = copy_string(path),
                                  .trace = imports ? NULL : copy_string(path),
                                  .is_summary = !imports && kind_of_file(path) == FILE_SUMMARY,
                                  .is_profile = imports});
}

static void add_folder(source_list *sources, const char *path, bool with_traces)
{
    string_list files = {0};
    bool listed = folder_list_run(&files, path, with_traces);
    const char *problem = !listed       ? strerror(errno)
                          : with_traces ? "this folder holds no cuwhy trace and no profile"
                                        : "this folder holds no profile";
    if (!files.count)
        PUSH(*sources, (trace_source){.path = copy_string(path),
                                      .problem = copy_string(problem),
                                      .is_empty_folder = listed});
    EACH (file, files)
        add_file(sources, *file, with_traces);
    FREE_STRINGS(files);
}

typedef struct {
    source_list files;
    const char *folder;
    imported_traces *traces; /* by file */
} import_batch;

static void import_in_batch(void *shared, size_t index)
{
    import_batch *b = shared;
    trace_source *file = &b->files.items[index];
    if (file->is_profile)
        file->problem = import_profile(file->path, b->folder, &b->traces[index]);
}

/* Takes over the files, and puts its processes in the place of each profile. */
static source_list import_all(source_list files, const char *folder)
{
    import_batch b = {files, folder, NEW_ARRAY(imported_traces, files.count)};
    parallel_for(files.count, files.count, import_in_batch, &b);
    source_list sources = {0};
    for (size_t i = 0; i < files.count; i++) {
        EACH (trace, b.traces[i])
            PUSH(sources, (trace_source){.path = copy_string(files.items[i].path),
                                         .trace = copy_string(trace->path),
                                         .is_profile = true,
                                         .imported = *trace});
        if (b.traces[i].count)
            free(files.items[i].path);
        else
            PUSH(sources, files.items[i]);
        free(b.traces[i].items);
    }
    free(b.traces);
    free(files.items);
    return sources;
}

static void free_source(trace_source *source)
{
    if (source->is_profile && source->trace)
        unlink(source->trace);
    free(source->path);
    free(source->trace);
    free(source->problem);
}

size_t profile_stem_length(const char *path)
{
    static const char *const suffixes[] = {".gz", ".json", ".sqlite", ".nsys-rep", ".qdrep"};
    const char *name = base_name(path);
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        size_t suffix = strlen(suffixes[i]);
        if (length > suffix && !memcmp(name + length - suffix, suffixes[i], suffix))
            length -= suffix;
    }
    return (size_t)(name - path) + length;
}

/* A report holds all that its export does, and a profile all that its import does. */
typedef enum { FORM_TRACE, FORM_PROFILE, FORM_NSYS_REPORT } form;

typedef struct {
    form form;
    uint64_t process; /* a hash of its pid and times; 0 if it cannot be read */
    uint64_t profile; /* a hash of the path of the profile that it is or came from, less suffixes */
} identity;

static uint64_t hash_of_stem(const char *path)
{
    char *stem = checked(strndup(path, profile_stem_length(path)));
    uint64_t hash = hash_text(1, stem);
    free(stem);
    return hash;
}

static identity identity_of(const trace_source *source)
{
    static const char *const keys[] = {"pid", "origin_ns", "end_ns"};
    identity found = {.form = !source->is_profile ? FORM_TRACE
                              : content_of_file(source->path) == CONTENT_NSYS_REPORT
                                  ? FORM_NSYS_REPORT
                                  : FORM_PROFILE};
    for (size_t i = 0; source->trace && i < COUNT_OF(keys); i++) {
        char *value = read_meta_text(source->trace, keys[i]);
        found.process = value ? hash_text(found.process + 1, value) : found.process;
        free(value);
    }
    char *profile = source->is_profile ? provenance_of(source->path)
                    : source->trace    ? read_meta_text(source->trace, "imported_from")
                                       : NULL;
    found.profile = profile ? hash_of_stem(profile) : 0;
    free(profile);
    return found;
}

/* Where nsys is missing, a report's export or import stands in for it. */
static bool gives_way(const identity *own, const identity *other)
{
    if (!own->process)
        return own->form == FORM_NSYS_REPORT && other->process && own->profile == other->profile;
    if (own->process != other->process || other->form == FORM_TRACE)
        return false;
    return other->form > own->form ||
           (other->form == own->form && other < own && other->profile == own->profile);
}

static void drop_repetitions(source_list *sources)
{
    size_t count = sources->count;
    identity *identities = NEW_ARRAY(identity, count);
    for (size_t i = 0; i < count; i++)
        identities[i] = identity_of(&sources->items[i]);
    sources->count = 0;
    for (size_t i = 0; i < count; i++) {
        bool repeats = false;
        for (size_t other = 0; other < count; other++)
            repeats = repeats || gives_way(&identities[i], &identities[other]);
        if (repeats)
            free_source(&sources->items[i]);
        else
            sources->items[sources->count++] = sources->items[i];
    }
    free(identities);
}

/* Keeps the first source with each key that is not in `seen` yet, and all whose key is 0. */
static void drop_seen(source_list *sources, map *seen, uint64_t (*key_of)(const trace_source *))
{
    size_t kept = 0;
    EACH (source, *sources) {
        uint64_t key = key_of(source);
        if (key && map_get(seen, key))
            free_source(source);
        else
            sources->items[kept++] = *source;
        map_put(seen, key, true);
    }
    sources->count = kept;
}

static uint64_t summarized_process(const trace_source *source)
{
    return source->is_summary ? identity_of_process(source) : 0;
}

/* The trace is preferred, since it can answer every question and may have grown since. */
static void drop_needless_summaries(source_list *sources)
{
    bool any_summary = false;
    EACH (source, *sources)
        any_summary |= source->is_summary;
    map seen = {0};
    EACH (source, *sources)
        if (any_summary && !source->is_summary && source->trace)
            map_put(&seen, identity_of_process(source), true);
    drop_seen(sources, &seen, summarized_process);
    map_free(&seen);
}

static uint64_t hash_of_real_path(const trace_source *source)
{
    char *resolved = realpath(source->path, NULL);
    uint64_t hash = hash_text(1, resolved ? resolved : source->path);
    free(resolved);
    return hash;
}

/* Patterns overlap, and a folder may hold a link to its latest trace. */
static void drop_repeated_files(source_list *sources)
{
    map seen = {0};
    drop_seen(sources, &seen, hash_of_real_path);
    map_free(&seen);
}

static source_list gather(char *const *paths, size_t count, const char *folder, bool with_traces)
{
    prepare_sqlite();
    source_list sources = {0};
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (!stat(paths[i], &status) && S_ISDIR(status.st_mode))
            add_folder(&sources, paths[i], with_traces);
        else
            add_file(&sources, paths[i], with_traces);
    }
    drop_repeated_files(&sources);
    bool has_profiles = false;
    EACH (source, sources)
        has_profiles |= source->is_profile;
    if (has_profiles) {
        sources = import_all(sources, folder);
        drop_repetitions(&sources);
    }
    drop_needless_summaries(&sources);
    show_step(NULL);
    return sources;
}

source_list sources_find(char *const *paths, size_t count)
{
    return gather(paths, count, spare_trace_folder(), true);
}

source_list sources_import(char *const *paths, size_t count, const char *folder)
{
    return gather(paths, count, folder, false);
}

void sources_free(source_list *sources)
{
    EACH (source, *sources)
        free_source(source);
    free(sources->items);
    *sources = (source_list){0};
}
