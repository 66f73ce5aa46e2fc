/* Reads the tables of an Nsight Systems export. It leaves out empty tables, and their columns vary
 * with its version, so what is missing reads as no rows or as UNKNOWN. */
#ifndef CUWHY_TRACE_IMPORT_EXPORT_TABLE_H
#define CUWHY_TRACE_IMPORT_EXPORT_TABLE_H

#include "trace/import/draft.h"

/* The importer asks no table for more. */
enum { MOST_COLUMNS = 24 };

typedef struct {
    sqlite3 *database;
    char **problem; /* where the first goes; nothing is read after it */
    sqlite3_stmt *query;
    int columns[MOST_COLUMNS];
} export_table;

/* `columns` are names with spaces between, and get their numbers in that order. `clause` follows
 * FROM and may have one parameter. The caller sets database and problem first. */
void table_open(export_table *table, const char *name, const char *columns, const char *clause);
void table_seek(export_table *table, int64_t parameter);
bool table_next(export_table *table);
void table_close(export_table *table);

int64_t table_number(const export_table *table, int column);
/* These two last until the next row. */
const char *table_text(const export_table *table, int column);
const unsigned char *table_bytes(const export_table *table, int column, size_t *length);

#endif
