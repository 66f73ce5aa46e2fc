/* From the paths that a user gives to the traces that they stand for. */
#ifndef CUWHY_TRACE_SOURCES_H
#define CUWHY_TRACE_SOURCES_H

#include "common/memory.h"

#include <stdbool.h>

/* One process's trace, or a file that should have held some. */
typedef struct {
    char *path;    /* as the user knows it */
    char *trace;   /* the file to load; NULL if there is a problem */
    char *problem; /* why there is nothing to load */
    bool is_empty_folder;
} trace_source;

typedef VECTOR(trace_source) source_list;

/* In the order given, with what a folder holds in place of the folder. */
source_list sources_find(char *const *paths, size_t count);

void sources_free(source_list *sources);

#endif
