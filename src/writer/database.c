#include "writer/database.h"

#include "common/vocabulary.h"
#include "writer/clock.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

enum {
    MAX_VALUES = 999, /* older SQLite's limit on parameters */
    BATCH_ROWS = 64,  /* of at most 15 columns */
    LOCK_WAIT_MS = 50,
    CLOSE_ATTEMPTS = 20
};

struct batch {
    database *db;
    sqlite3_stmt *insert_one, *insert_all;
    const char *const *names;
    int name_column;
    int columns;
    int count; /* of values */
    bool has_ids;
    int64_t highest_id;
    int64_t values[MAX_VALUES];
    int64_t bound[MAX_VALUES]; /* to insert_all; most stay the same from one use to the next */
};

static bool check(database *db, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && !db->error) {
        db->error = status;
        if (status == SQLITE_IOERR || status == SQLITE_CANTOPEN) {
            int recorded = sqlite3_system_errno(db->connection);
            db->system_error = recorded ? recorded : errno;
        }
    }
    return !db->error;
}

static void execute(database *db, const char *sql)
{
    if (!db->error)
        check(db, sqlite3_exec(db->connection, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(database *db, const char *sql)
{
    sqlite3_stmt *statement = NULL;
    if (!db->error)
        check(db, sqlite3_prepare_v2(db->connection, sql, -1, &statement, NULL));
    return statement;
}

static void bind_integer(sqlite3_stmt *statement, int index, int64_t value)
{
    if (value == NO_VALUE)
        sqlite3_bind_null(statement, index);
    else
        sqlite3_bind_int64(statement, index, value);
}

static void step(database *db, sqlite3_stmt *statement)
{
    check(db, sqlite3_step(statement));
    sqlite3_reset(statement);
}

void database_open(database *db, const char *path, journal_mode mode)
{
    bool write_ahead = mode == JOURNAL_WRITE_AHEAD;
    *db = (database){0};
    check(db, sqlite3_open_v2(path, &db->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                              mode == JOURNAL_WITHOUT_LOCKS ? "unix-none" : NULL));
    if (db->error)
        return;
    /* A trace has to outlive processes, not the machine, so nothing waits for the disk. The
     * schema goes in before the log starts, so that the main file alone shows what it is. */
    char *setup = format_string("PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY; BEGIN;"
                                "PRAGMA application_id = %d; PRAGMA user_version = %d; %s COMMIT",
                                CUWHY_APPLICATION_ID, CUWHY_FORMAT_VERSION, trace_schema);
    sqlite3_busy_timeout(db->connection, LOCK_WAIT_MS * CLOSE_ATTEMPTS);
    execute(db, setup);
    free(setup);
    if (write_ahead)
        execute(db, "PRAGMA journal_mode = WAL");
    execute(db, "BEGIN IMMEDIATE");
    /* With a rollback journal, each page that the cache spills would wait for a reader. */
    sqlite3_busy_timeout(db->connection, write_ahead ? LOCK_WAIT_MS * CLOSE_ATTEMPTS : 0);
}

static int64_t ask_number(database *db, const char *sql)
{
    sqlite3_stmt *query = prepare(db, sql);
    int64_t number = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return number;
}

int64_t database_bytes(database *db)
{
    return ask_number(db, "PRAGMA page_count") * ask_number(db, "PRAGMA page_size");
}

bool database_commit(database *db)
{
    EACH (rows, db->batches)
        batch_flush(*rows);
    if (db->error)
        return false;
    int status = sqlite3_exec(db->connection, "COMMIT", NULL, NULL, NULL);
    if (status == SQLITE_BUSY || !check(db, status))
        return false;
    execute(db, "BEGIN IMMEDIATE");
    return !db->error;
}

static void leave_write_ahead_mode(sqlite3 *connection)
{
    sqlite3_busy_timeout(connection, LOCK_WAIT_MS);
    for (int attempt = 0; attempt < CLOSE_ATTEMPTS; attempt++) {
        sqlite3_wal_checkpoint_v2(connection, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        if (sqlite3_exec(connection, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL) !=
            SQLITE_BUSY)
            return;
        sleep_ns(LOCK_WAIT_MS * MILLISECOND);
    }
}

void database_close(database *db)
{
    if (db->connection) {
        for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(db->connection, NULL));)
            sqlite3_finalize(statement);
        sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
        leave_write_ahead_mode(db->connection);
        sqlite3_close(db->connection);
        db->connection = NULL;
    }
    EACH (rows, db->batches)
        free(*rows);
    free(db->batches.items);
    map_free(&db->statements);
}

void database_run(database *db, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = (sqlite3_stmt *)map_get(&db->statements, (uintptr_t)sql);
    if (!statement) {
        statement = prepare(db, sql);
        map_put(&db->statements, (uintptr_t)sql, (uintptr_t)statement);
    }
    if (db->error)
        return;
    va_list arguments;
    va_start(arguments, types);
    for (int i = 0; types[i]; i++) {
        if (types[i] == 't')
            sqlite3_bind_text(statement, i + 1, va_arg(arguments, const char *), -1, SQLITE_STATIC);
        else
            bind_integer(statement, i + 1, va_arg(arguments, int64_t));
    }
    va_end(arguments);
    step(db, statement);
}

static sqlite3_stmt *prepare_insert(database *db, const char *table, int columns, int rows)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "REPLACE INTO %s VALUES (?", table);
    for (int i = 1; i < rows * columns; i++)
        sqlite3_str_appendall(text, i % columns ? ",?" : "),(?");
    sqlite3_str_appendall(text, ")");
    char *sql = checked(sqlite3_str_finish(text));
    sqlite3_stmt *statement = prepare(db, sql);
    sqlite3_free(sql);
    return statement;
}

batch *batch_new(database *db, const char *table, int columns)
{
    batch *rows = NEW_ARRAY(batch, 1);
    for (int i = 0; i < MAX_VALUES; i++)
        rows->bound[i] = NO_VALUE;
    rows->db = db;
    rows->columns = columns;
    rows->insert_one = prepare_insert(db, table, columns, 1);
    rows->insert_all = prepare_insert(db, table, columns, BATCH_ROWS);
    PUSH(db->batches, rows);
    return rows;
}

void batch_store_as_name(batch *rows, int column, const char *const *names)
{
    rows->name_column = column;
    rows->names = names;
}

void batch_has_ascending_ids(batch *rows)
{
    rows->has_ids = true;
}

/* `bound` is what the statement holds already, or NULL. */
static void insert(batch *rows, sqlite3_stmt *statement, const int64_t *values, int count,
                   int64_t *bound)
{
    if (rows->db->error)
        return;
    for (int i = 0; i < count; i++)
        if (!bound || bound[i] != values[i])
            bind_integer(statement, i + 1, values[i]);
    if (bound)
        memcpy(bound, values, sizeof *values * count);
    for (int i = rows->name_column; rows->names && i < count; i += rows->columns)
        sqlite3_bind_text(statement, i + 1, rows->names[values[i]], -1, SQLITE_STATIC);
    step(rows->db, statement);
}

void batch_add(batch *rows, const int64_t *row)
{
    int64_t *added = memcpy(rows->values + rows->count, row, sizeof *row * rows->columns);
    if (rows->has_ids && row[0] > rows->highest_id) {
        /* SQLite picks the same id, and then appends without searching the table. */
        if (row[0] == rows->highest_id + 1)
            added[0] = NO_VALUE;
        rows->highest_id = row[0];
    }
    rows->count += rows->columns;
    if (rows->count == BATCH_ROWS * rows->columns) {
        insert(rows, rows->insert_all, rows->values, rows->count, rows->bound);
        rows->count = 0;
    }
}

void batch_flush(batch *rows)
{
    for (int first = 0; first < rows->count; first += rows->columns)
        insert(rows, rows->insert_one, rows->values + first, rows->columns, NULL);
    rows->count = 0;
}
