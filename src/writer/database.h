/* Writing to SQLite. The first error sticks and turns everything after it into a no-op, so only
 * the main loop has to look for one. */
#ifndef CUWHY_WRITER_DATABASE_H
#define CUWHY_WRITER_DATABASE_H

#include "common/map.h"
#include "common/memory.h"

#include <sqlite3.h>
#include <stdbool.h>

#define NO_VALUE INT64_MIN /* stored as NULL */

static inline int64_t nonzero(uint64_t value)
{
    return value ? (int64_t)value : NO_VALUE;
}

static inline int64_t nonnegative(int64_t value)
{
    return value >= 0 ? value : NO_VALUE;
}

typedef struct batch batch;

typedef struct {
    sqlite3 *connection;
    map statements; /* by the address of their text */
    VECTOR(batch *) batches;
    int error;        /* SQLite's code, or 0 */
    int system_error; /* errno, or 0 */
} database;

/* What the file system allows. A write-ahead log needs shared memory, and so one machine. */
typedef enum { JOURNAL_ROLLBACK, JOURNAL_WRITE_AHEAD, JOURNAL_WITHOUT_LOCKS } journal_mode;

/* Creates the schema in an empty file, and begins a transaction. */
void database_open(database *db, const char *path, journal_mode mode);

/* The file's size once all is committed, but for the rows that wait in batches. */
int64_t database_bytes(database *db);

/* Commits, and begins the next transaction. False if a reader or an error prevented it. */
bool database_commit(database *db);

/* Discards what is not committed, and leaves a lone file unless a reader holds on to the log. */
void database_close(database *db);

/* Runs a string literal. Each letter of `types` binds one argument: i an int64_t, t a string. */
void database_run(database *db, const char *sql, const char *types, ...);

/* Rows of integers that are inserted many at a time, and replace those with the same key. The
 * database owns the batch. */
batch *batch_new(database *db, const char *table, int columns);
void batch_store_as_name(batch *rows, int column, const char *const *names);
void batch_has_ascending_ids(batch *rows); /* mostly, in the first column; a hint for speed */
void batch_add(batch *rows, const int64_t *row);
void batch_flush(batch *rows);

#endif
