/* How cuwhy learns which traces its programs wrote; cuwhy/ring.h has the protocol. */
#ifndef CUWHY_CLI_MANIFEST_H
#define CUWHY_CLI_MANIFEST_H

#include "common/memory.h"

#include <stdbool.h>

typedef struct {
    VECTOR(char *) paths;
    bool failed;   /* to trace some process */
    bool finished; /* no writer is left */
} trace_list;

/* Creates it, and names it in the environment. Complains before it returns false. */
bool create_manifest(const char *scratch);

/* Waits for the writers, but not for one whose process lives on; a line then says so. */
trace_list await_traces(const char *scratch);
void trace_list_free(trace_list *traces);

#endif
