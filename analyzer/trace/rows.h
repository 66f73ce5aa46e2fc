/* Reading millions of rows. SQLite hands them to an aggregate function, which costs far less than
 * stepping through them. */
#ifndef CUWHY_TRACE_ROWS_H
#define CUWHY_TRACE_ROWS_H

#include <sqlite3.h>
#include <stdbool.h>

/* Returns false if the row holds a value that no trace can have, which ends the query. */
typedef bool row_reader(void *context, sqlite3_value **row);

/* Runs "SELECT columns FROM source". A reader may run other queries, but not this function.
 * Returns NULL, or a new string that says what is wrong. */
char *read_rows(sqlite3 *database, const char *columns, const char *source, row_reader *read,
                void *context);

/* Returns the same. */
char *run_sql(sqlite3 *database, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The first value of the first row; 0 if there is none, or the query fails. */
sqlite3_int64 number_from_sql(sqlite3 *database, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

bool has_table(sqlite3 *database, const char *name);

static inline bool is_null_value(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_NULL;
}

#endif
