#ifndef CUWHY_TRACE_IMPORT_IMPORT_H
#define CUWHY_TRACE_IMPORT_IMPORT_H

#include "common/memory.h"

#include <stdint.h>

typedef struct {
    const char *path; /* of a temporary file */
    int pid;          /* 0 unless the profile holds several processes */
    int64_t operations;
} imported_trace;

typedef VECTOR(imported_trace) imported_traces;

/* Makes a trace of each process, in a temporary folder inside `parent`. Returns NULL, or a new
 * string that says what is wrong. The caller frees the list. */
char *import_profile(const char *path, const char *parent, imported_traces *traces);

/* A new string, which is what meta.imported_from holds for that profile. */
char *provenance_of(const char *path);

#endif
