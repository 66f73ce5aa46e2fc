#include "trace/rows.h"

#include "trace/file.h"

typedef struct {
    row_reader *read;
    void *context;
    bool refused;
} reading;

static void take_row(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    reading *r = sqlite3_user_data(call);
    r->refused = !r->read(r->context, values);
    if (r->refused)
        sqlite3_result_error(call, "impossible value", -1);
}

static void end_rows(sqlite3_context *call)
{
    sqlite3_result_null(call);
}

char *read_rows(sqlite3 *database, const char *columns, const char *source, row_reader *read,
                void *context)
{
    reading r = {read, context, false};
    if (sqlite3_create_function(database, "take_row", -1, SQLITE_UTF8, &r, NULL, take_row,
                                end_rows))
        return database_problem(database);
    char *problem = run_sql(database, "SELECT take_row(%s) FROM %s", columns, source);
    sqlite3_create_function(database, "take_row", -1, SQLITE_UTF8, NULL, NULL, NULL, NULL);
    if (!r.refused)
        return problem;
    free(problem);
    return format_string("the trace is corrupt (a row of %.*s has an impossible value)",
                         (int)strcspn(source, " "), source);
}

char *run_sql(sqlite3 *database, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = format_arguments(format, arguments);
    va_end(arguments);
    int failed = sqlite3_exec(database, sql, NULL, NULL, NULL);
    free(sql);
    return failed ? database_problem(database) : NULL;
}

sqlite3_int64 number_from_sql(sqlite3 *database, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = format_arguments(format, arguments);
    va_end(arguments);
    sqlite3_stmt *query = NULL;
    bool found =
        !sqlite3_prepare_v2(database, sql, -1, &query, NULL) && sqlite3_step(query) == SQLITE_ROW;
    sqlite3_int64 number = found ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    free(sql);
    return number;
}

bool has_table(sqlite3 *database, const char *name)
{
    return !sqlite3_table_column_metadata(database, NULL, name, NULL, NULL, NULL, NULL, NULL, NULL);
}
