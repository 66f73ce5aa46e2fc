#ifndef CUWHY_TRACE_IMPORT_FINISH_H
#define CUWHY_TRACE_IMPORT_FINISH_H

#include "trace/import/draft.h"

/* What an importer says about its source, and how to get what a file may lack. */
typedef struct {
    const char *name;  /* meta.source */
    const char *title; /* as the subject of a sentence */
    const char *for_work, *for_stacks, *for_waits, *for_collectives;
    bool sees_first_launches; /* it records from the start of the program, as a rule */
} import_source;

/* Turns what the importer has added into a whole trace. */
void finish_draft(draft *d, const import_source *source);

#endif
