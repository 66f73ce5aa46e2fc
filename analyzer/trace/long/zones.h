/* Finds the rows of a table that belong to some calls or times, without an index. Rows are written
 * in roughly their order, so it is enough to know which calls and times each run of rows covers.
 * Rows in no order at all are still found, by reading every run. */
#ifndef CUWHY_TRACE_LONG_ZONES_H
#define CUWHY_TRACE_LONG_ZONES_H

#include "trace/rows.h"

#include <stdint.h>

typedef enum {
    ZONED_OPERATIONS,
    ZONED_OVERHEADS,
    ZONED_COLLECTIVES,
    ZONED_RANGES,
    ZONED_SAMPLES,
    ZONED_OBSERVATIONS,
    ZONED_HOST_ACCESSES,
    ZONED_CREATIONS,
    ZONED_RELEASES,
    ZONED_COUNT
} zoned_table;

/* Each returns NULL, or a new string that says what is wrong. */

char *zones_begin(sqlite3 *database);

/* Reads the table once. If there is a reader, it gets these columns of each row on the way. */
char *zones_map(sqlite3 *database, zoned_table table, const char *columns, row_reader *read,
                void *context);

/* Adds to the temporary table kept_TABLE the ids of the rows whose call is in kept_call_log, and of
 * those without a call that touch a time in kept_times. */
char *zones_keep(sqlite3 *database, zoned_table table);

#endif
