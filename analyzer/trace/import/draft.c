#include "trace/import/draft.h"

#include "common/vocabulary.h"

#include <stdarg.h>
#include <stdio.h>

/* For the trace and for the temporary tables, each: a fixed cache keeps an import's memory from
 * growing with the run. */
enum { CACHE_KIB = 16000 };

/* A timeline row is a call, an overhead or a scope; `what` is its API, kind or frame. A fact is
 * what the GPU's records tell about the call with that correlation id. `owners` maps a correlation
 * id to the call that was written for it. A request is a call of NCCL's. */
static const char staging[] =
    "CREATE TEMP TABLE timeline (type, start, finish, thread, what, correlation, result, stack);"
    "CREATE TEMP TABLE facts (correlation INTEGER PRIMARY KEY, stream, context, function,"
    "  memory DEFAULT 0, event, start, finish);"
    "CREATE TEMP TABLE owners (correlation INTEGER PRIMARY KEY, call);"
    "CREATE TEMP TABLE requests (type, thread, start, finish, communicator, sequence, peer, bytes,"
    "  may_be_grouped, function);"
    "CREATE TEMP TABLE event_keys (id INTEGER PRIMARY KEY, key UNIQUE);";

void draft_fail(draft *d, const char *format, ...)
{
    if (d->problem)
        return;
    va_list arguments;
    va_start(arguments, format);
    d->problem = format_arguments(format, arguments);
    va_end(arguments);
}

void draft_check(draft *d, int status)
{
    if (status != SQLITE_OK && status != SQLITE_DONE && status != SQLITE_ROW)
        draft_fail(d, "cannot write the trace or its temporary tables (%s)",
                   sqlite3_errmsg(d->database));
}

static void execute(draft *d, const char *sql)
{
    if (!d->problem)
        draft_check(d, sqlite3_exec(d->database, sql, NULL, NULL, NULL));
}

static void write_names(draft *d, const char *domain, const char *const *names, int count)
{
    for (int code = 0; code < count; code++)
        WRITE_TEXTS(d, "INSERT INTO names (code, domain, name) VALUES (?, ?, ?)", domain,
                    names[code], code);
}

void draft_open(draft *d, const char *path)
{
    *d = (draft){.earliest = INT64_MAX, .latest = INT64_MIN};
    draft_check(d, sqlite3_open_v2(path, &d->database,
                                   SQLITE_OPEN_CREATE | SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                                   NULL));
    if (d->problem)
        return;
    /* A draft that fails is deleted, so it needs no journal. */
    char *settings = format_string(
        "PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE; PRAGMA temp.journal_mode = OFF;"
        "PRAGMA cache_size = -%d; PRAGMA temp.cache_size = -%d;"
        "PRAGMA application_id = %d; PRAGMA user_version = %d; BEGIN",
        CACHE_KIB, CACHE_KIB, CUWHY_APPLICATION_ID, CUWHY_FORMAT_VERSION);
    execute(d, settings);
    free(settings);
    execute(d, trace_schema);
    execute(d, staging);
    write_names(d, "operation", operation_kind_names, OP_KIND_COUNT);
    write_names(d, "memory", memory_kind_names, MEMORY_KIND_COUNT);
}

char *draft_close(draft *d)
{
    execute(d, "COMMIT");
    for (sqlite3_stmt *each; d->database && (each = sqlite3_next_stmt(d->database, NULL));)
        sqlite3_finalize(each);
    sqlite3_close(d->database);
    map_free(&d->statements);
    map_free(&d->ids);
    map_free(&d->communicator_ids);
    free(d->communicators.items);
    free(d->apis.items);
    free(d->streams.items);
    return d->problem;
}

void draft_write(draft *d, const char *sql, const char *text, const char *second_text,
                 const int64_t *numbers, size_t count)
{
    sqlite3_stmt *statement = (sqlite3_stmt *)(uintptr_t)map_get(&d->statements, (uintptr_t)sql);
    if (!statement && !d->problem) {
        draft_check(d, sqlite3_prepare_v2(d->database, sql, -1, &statement, NULL));
        if (statement)
            map_put(&d->statements, (uintptr_t)sql, (uintptr_t)statement);
    }
    if (d->problem)
        return;
    int wanted = sqlite3_bind_parameter_count(statement);
    for (int i = 0; i < wanted; i++) {
        if ((size_t)i >= count)
            sqlite3_bind_text(statement, i + 1, (size_t)i == count ? text : second_text, -1,
                              SQLITE_STATIC);
        else if (numbers[i] == UNKNOWN)
            sqlite3_bind_null(statement, i + 1);
        else
            sqlite3_bind_int64(statement, i + 1, numbers[i]);
    }
    draft_check(d, sqlite3_step(statement));
    sqlite3_reset(statement);
}

void set_meta_text(draft *d, const char *key, const char *text)
{
    if (text && *text)
        draft_write(d, "REPLACE INTO meta VALUES (?, ?)", key, text, NULL, 0);
}

void set_meta_number(draft *d, const char *key, int64_t number)
{
    if (number != UNKNOWN)
        WRITE_TEXTS(d, "REPLACE INTO meta (value, key) VALUES (?, ?)", key, NULL, number);
}
