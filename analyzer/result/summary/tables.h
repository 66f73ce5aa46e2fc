/* The tables of a summary, which follow from the fields. The process and each list in it have one.
 * A struct within a struct becomes columns of the same row, such as "site.file". */
#ifndef CUWHY_RESULT_SUMMARY_TABLES_H
#define CUWHY_RESULT_SUMMARY_TABLES_H

#include "result/summary/fields.h"

#include <sqlite3.h>

/* Every table begins with these: a row's number, and that of the row whose list it is in. */
#define ROW_COLUMN "_row"
#define OWNER_COLUMN "_of"
enum { ROW_AT, OWNER_AT, FIRST_FIELD_AT };

typedef struct {
    char *name;
    const field *field;
    size_t offset; /* in the item that a row stands for */

    /* While reading. */
    int position;    /* in the statement's rows; 0 if the summary lacks the column */
    int64_t largest; /* of its indexes, plus 1 */
} summary_column;

typedef struct summary_table summary_table;

struct summary_table {
    char *name;
    size_t offset; /* of the list, in the item that owns it */
    size_t item_size;
    VECTOR(summary_column) columns;
    VECTOR(summary_table) lists;

    sqlite3_stmt *statement;
    int64_t row; /* the latest that was written or fetched */
    bool has_row;
};

/* The table of the process, with all others beneath it. */
summary_table summary_tables_new(void);
void summary_tables_free(summary_table *table);

#endif
