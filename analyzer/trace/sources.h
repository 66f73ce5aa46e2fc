/* From the paths that a user gives, of traces, profiles and folders, to traces that can be loaded.
 */
#ifndef CUWHY_TRACE_SOURCES_H
#define CUWHY_TRACE_SOURCES_H

#include "trace/import/import.h"

#include <stdbool.h>

/* One process's trace, or a file that should have held some. */
typedef struct {
    char *path;    /* as the user knows it */
    char *trace;   /* the file to load; NULL if there is a problem */
    char *problem; /* why there is nothing to load */
    bool is_empty_folder;
    bool is_summary; /* the file to load is one, and not a trace */
    bool is_profile;
    imported_trace imported; /* if it is a profile */
} trace_source;

typedef VECTOR(trace_source) source_list;

/* In the order given, with what a folder holds in place of the folder. Profiles are imported into
 * temporary files. A process that is there in several forms, such as a profile and its import or a
 * trace and its summary, counts once. */
source_list sources_find(char *const *paths, size_t count);

/* The same for profiles alone, with the temporary files inside `folder`. */
source_list sources_import(char *const *paths, size_t count, const char *folder);

void sources_free(source_list *sources);

/* How much of a profile's path comes before its suffixes. */
size_t profile_stem_length(const char *path);

#endif
