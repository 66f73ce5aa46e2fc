/* The SQLite export of Nsight Systems. */
#ifndef CUWHY_TRACE_IMPORT_NSYS_H
#define CUWHY_TRACE_IMPORT_NSYS_H

#include "trace/import/draft.h"

typedef struct {
    sqlite3 *database;
    VECTOR(int64_t) processes; /* those that called CUDA: machine and pid */
} nsys_export;

/* Returns NULL, or a new string that says what is wrong. The caller closes it in either case. */
char *nsys_open(nsys_export *export, const char *path);
void nsys_close(nsys_export *export);

/* Whether it is a sound database of another program. */
bool nsys_is_foreign(const char *path);

int nsys_pid(int64_t process);

/* Fills and finishes the draft. */
void import_nsys(draft *d, const nsys_export *export, int64_t process);

#endif
