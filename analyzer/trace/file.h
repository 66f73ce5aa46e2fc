/* Recognising and opening trace files. */
#ifndef CUWHY_TRACE_FILE_H
#define CUWHY_TRACE_FILE_H

#include "common/memory.h"

#include <sqlite3.h>
#include <stdbool.h>

enum { SUMMARY_APPLICATION_ID = 0x43555753 /* "CUWS" */, SUMMARY_FORMAT_VERSION = 1 };
#define SUMMARY_SUFFIX ".summary"
/* SQLite's file system for summaries, which are written once and may lie where there are no locks.
 */
#define WITHOUT_LOCKS "unix-none"

typedef enum {
    FILE_TRACE,
    FILE_SUMMARY,
    FILE_UNREADABLE, /* missing, forbidden, empty or cut short, so it may have been a trace */
    FILE_OTHER
} file_kind;

file_kind kind_of_file(const char *path);

/* Of the first bytes of an SQLite database. */
bool is_trace_header(const unsigned char *bytes, size_t length);
bool is_write_ahead_header(const unsigned char *bytes, size_t length);

/* Must come before any other use of SQLite. open_trace calls it too. */
void prepare_sqlite(void);

/* A new string, or NULL if the trace lacks the key or cannot be read. */
char *read_meta_text(const char *path, const char *key);

/* Each returns NULL, or a new string that says what is wrong. */

/* Opens a trace of a known format inside a transaction, so that one which is still being written is
 * seen at a single moment. One whose writer was killed is seen as of its last commit. No file is
 * changed. The caller closes *database in either case. */
char *open_trace(const char *path, sqlite3 **database);

/* The same for a summary. */
char *open_summary(const char *path, sqlite3 **database);

char *database_problem(sqlite3 *database);

#endif
