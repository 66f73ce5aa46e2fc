#include "trace/folder.h"

#include "common/map.h"
#include "common/text.h"
#include "trace/file.h"
#include "trace/import/recognise.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

typedef enum { ENTRY_OTHER, ENTRY_UNCLEAR, ENTRY_TRACE, ENTRY_PROFILE } entry_kind;

typedef struct {
    char *path;
    entry_kind kind;
} entry;

typedef VECTOR(entry) entry_list;

static bool is_named(const char *path, const char *glob)
{
    return !fnmatch(glob, base_name(path), FNM_EXTMATCH);
}

/* A damaged file counts if its name says what it was, so that a lost rank is reported. Hidden files
 * are unfinished copies, or what macOS keeps beside a file. */
static entry_kind kind_of_entry(const char *path)
{
    struct stat status;
    if (!stat(path, &status) && !S_ISREG(status.st_mode))
        return ENTRY_OTHER;
    file_kind kind = kind_of_file(path);
    if (kind == FILE_TRACE || is_named(path, kind == FILE_UNREADABLE ? "[!.]*.db" : "cuwhy-*.db"))
        return ENTRY_TRACE;
    if (is_named(path, ".*"))
        return ENTRY_OTHER;
    if (kind == FILE_SUMMARY || (kind == FILE_UNREADABLE && is_named(path, "*" SUMMARY_SUFFIX)))
        return ENTRY_TRACE;
    content found = content_of_file(path);
    if (is_profile(found) || is_named(path, "*.@(pt.trace.json?(.gz)|nsys-rep)"))
        return ENTRY_PROFILE;
    bool is_sound = found == CONTENT_OTHER_JSON || found == CONTENT_OTHER_DATABASE;
    return is_sound ? ENTRY_OTHER : ENTRY_UNCLEAR;
}

/* The files of a job's ranks have names that differ only in their numbers. */
static uint64_t hash_without_digits(const char *path)
{
    uint64_t hash = 1;
    for (const char *at = base_name(path); *at; at++)
        if (!isdigit((unsigned char)*at))
            hash = hash_mix(hash, (unsigned char)*at);
    return hash;
}

static void judge_by_neighbours(entry_list entries)
{
    map kind_of_name = {0};
    EACH (e, entries)
        if (e->kind > ENTRY_UNCLEAR)
            map_put(&kind_of_name, hash_without_digits(e->path), e->kind);
    EACH (e, entries)
        if (e->kind == ENTRY_UNCLEAR)
            e->kind = (entry_kind)map_get(&kind_of_name, hash_without_digits(e->path));
    map_free(&kind_of_name);
}

static bool holds_a_recording(entry_list entries)
{
    bool found = false;
    EACH (e, entries) {
        char *source = !found && e->kind == ENTRY_TRACE ? read_meta_text(e->path, "source") : NULL;
        found = found || (source && !strcmp(source, "cuwhy"));
        free(source);
    }
    return found;
}

bool folder_list_run(string_list *paths, const char *folder, bool with_traces)
{
    struct dirent **names = NULL;
    int count = scandir(folder, &names, NULL, versionsort);
    if (count < 0)
        return false;
    entry_list entries = {0};
    bool with_profiles = false;
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *path = format_string("%s%s%s", folder, separator, names[i]->d_name);
        entry_kind kind = kind_of_entry(path);
        PUSH(entries, (entry){path, kind});
        with_profiles |= kind == ENTRY_PROFILE;
        free(names[i]);
    }
    free(names);
    judge_by_neighbours(entries);
    /* cuwhy and a profiler cannot watch one process together, so those are of different runs. */
    with_profiles = with_profiles && !(with_traces && holds_a_recording(entries));
    EACH (e, entries) {
        if ((e->kind == ENTRY_TRACE && with_traces) || (e->kind == ENTRY_PROFILE && with_profiles))
            PUSH(*paths, e->path);
        else
            free(e->path);
    }
    free(entries.items);
    return true;
}
