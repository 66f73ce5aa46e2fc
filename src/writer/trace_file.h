/* Claiming a file that no other process writes to. */
#ifndef CUWHY_WRITER_TRACE_FILE_H
#define CUWHY_WRITER_TRACE_FILE_H

#include "writer/database.h"

typedef struct {
    char *path; /* absolute, once claimed */
    int descriptor;
    journal_mode journal;
} trace_file;

/* Creates an empty file by CUWHY_OUTPUT. Returns 0, or errno with the path that was tried. */
int trace_file_claim(trace_file *file, const char *program, int pid);

/* Tells `cuwhy run`, if it is waiting, of a trace, or with "" of a failure. */
void tell_run(const char *trace);

void trace_file_delete(const trace_file *file);

/* Only after SQLite has closed it: closing any descriptor of a file drops SQLite's locks. */
void trace_file_release(trace_file *file);

#endif
