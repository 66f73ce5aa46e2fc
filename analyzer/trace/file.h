/* Finding and opening trace files. */
#ifndef CUWHY_TRACE_FILE_H
#define CUWHY_TRACE_FILE_H

#include "common/memory.h"

#include <sqlite3.h>

typedef VECTOR(char *) path_list;

/* Each returns NULL, or a new string that says what is wrong. */

/* Adds the path or, for a folder, the traces in it. */
char *add_trace_paths(path_list *paths, const char *path);

/* Opens a trace of a known format, read-only and inside a transaction, so that one which is still
 * being written is seen at a single moment. The caller closes *database in either case. */
char *open_trace(const char *path, sqlite3 **database);

char *database_problem(sqlite3 *database);

#endif
