#include "trace/import/export_table.h"

#include <string.h>

static void fail(export_table *table)
{
    int code = sqlite3_errcode(table->database);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
    if (!*table->problem && code == SQLITE_TOOBIG)
        *table->problem =
            format_string("it has a text longer than the %d MiB that cuwhy reads",
                          sqlite3_limit(table->database, SQLITE_LIMIT_LENGTH, -1) >> 20);
    if (!*table->problem)
        *table->problem = format_string(
            "%s (%s)", damaged ? "the export is corrupt or cut short" : "cannot read the export",
            sqlite3_errmsg(table->database));
}

static bool has_table(export_table *table, const char *name)
{
    sqlite3_stmt *query = NULL;
    int status = sqlite3_prepare_v2(
        table->database,
        "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name = ?", -1,
        &query, NULL);
    if (!status) {
        sqlite3_bind_text(query, 1, name, -1, SQLITE_STATIC);
        status = sqlite3_step(query);
    }
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        fail(table);
    sqlite3_finalize(query);
    return status == SQLITE_ROW;
}

static int column_named(sqlite3_stmt *query, const char *name, size_t length)
{
    for (int column = 0; column < sqlite3_column_count(query); column++) {
        const char *found = sqlite3_column_name(query, column);
        if (found && !strncmp(found, name, length) && !found[length])
            return column;
    }
    return -1;
}

void table_open(export_table *table, const char *name, const char *columns, const char *clause)
{
    table->query = NULL;
    if (*table->problem || !has_table(table, name))
        return;
    char *sql = format_string("SELECT * FROM %s %s", name, clause);
    if (sqlite3_prepare_v2(table->database, sql, -1, &table->query, NULL))
        fail(table);
    free(sql);
    for (int i = 0; table->query && i < MOST_COLUMNS; i++) {
        size_t length = strcspn(columns, " ");
        table->columns[i] = length ? column_named(table->query, columns, length) : -1;
        columns += length + (columns[length] == ' ');
    }
}

void table_seek(export_table *table, int64_t parameter)
{
    sqlite3_reset(table->query);
    if (sqlite3_bind_parameter_count(table->query))
        sqlite3_bind_int64(table->query, 1, parameter);
}

bool table_next(export_table *table)
{
    if (!table->query || *table->problem)
        return false;
    int status = sqlite3_step(table->query);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        fail(table);
    return status == SQLITE_ROW;
}

void table_close(export_table *table)
{
    sqlite3_finalize(table->query);
    table->query = NULL;
}

int64_t table_number(const export_table *table, int column)
{
    int at = table->columns[column];
    return at < 0 ? UNKNOWN : column_or_unknown(table->query, at);
}

const char *table_text(const export_table *table, int column)
{
    int at = table->columns[column];
    return at < 0 ? NULL : (const char *)sqlite3_column_text(table->query, at);
}

const unsigned char *table_bytes(const export_table *table, int column, size_t *length)
{
    int at = table->columns[column];
    const unsigned char *bytes = at < 0 ? NULL : sqlite3_column_blob(table->query, at);
    *length = bytes ? (size_t)sqlite3_column_bytes(table->query, at) : 0;
    return bytes;
}
