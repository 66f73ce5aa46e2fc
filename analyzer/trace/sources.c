#include "trace/sources.h"

#include "trace/file.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

static void add_file(source_list *sources, const char *path)
{
    PUSH(*sources, (trace_source){.path = copy_string(path), .trace = copy_string(path)});
}

/* A damaged file counts if its name suggests a trace, so that a lost rank is reported. */
static bool belongs_in_report(const char *path, const char *name)
{
    file_kind kind = kind_of_file(path);
    return kind == FILE_TRACE || !fnmatch(kind == FILE_UNREADABLE ? "*.db" : "cuwhy-*.db", name, 0);
}

static void add_folder(source_list *sources, const char *path)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, versionsort);
    const char *problem = count < 0 ? strerror(errno) : "this folder holds no cuwhy trace";
    size_t before = sources->count;
    const char *separator = path[strlen(path) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *entry = format_string("%s%s%s", path, separator, entries[i]->d_name);
        if (belongs_in_report(entry, entries[i]->d_name))
            add_file(sources, entry);
        free(entry);
        free(entries[i]);
    }
    free(entries);
    if (sources->count == before)
        PUSH(*sources, (trace_source){.path = copy_string(path),
                                      .problem = copy_string(problem),
                                      .is_empty_folder = count >= 0});
}

source_list sources_find(char *const *paths, size_t count)
{
    source_list sources = {0};
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        if (!stat(paths[i], &status) && S_ISDIR(status.st_mode))
            add_folder(&sources, paths[i]);
        else
            add_file(&sources, paths[i]);
    }
    return sources;
}

void sources_free(source_list *sources)
{
    EACH (source, *sources) {
        free(source->path);
        free(source->trace);
        free(source->problem);
    }
    free(sources->items);
    *sources = (source_list){0};
}
