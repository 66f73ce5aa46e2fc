#include "trace/identity.h"

#include "common/map.h"
#include "trace/file.h"

static uint64_t identity_in_summary(sqlite3_stmt *query)
{
    return sqlite3_step(query) == SQLITE_ROW ? (uint64_t)sqlite3_column_int64(query, 0) : 0;
}

/* Process ids repeat, so without the time of its start only its path tells a trace from others. */
static uint64_t identity_in_trace(sqlite3_stmt *query, const char *path)
{
    uint64_t identity = 0;
    bool has_origin = false;
    while (sqlite3_step(query) == SQLITE_ROW) {
        const char *key = (const char *)sqlite3_column_text(query, 0);
        has_origin |= key && !strcmp(key, "origin_ns") && sqlite3_column_int64(query, 1);
        identity = hash_text(hash_text(identity, key), (const char *)sqlite3_column_text(query, 1));
    }
    char *whole_path = has_origin ? NULL : realpath(path, NULL);
    if (!has_origin)
        identity = hash_text(identity, whole_path ? whole_path : path);
    free(whole_path);
    return identity | 1;
}

uint64_t identity_of_process(const trace_source *source)
{
    const char *sql = source->is_summary ? "SELECT value FROM meta WHERE key = 'identity'"
                                         : "SELECT key, value FROM meta WHERE key IN "
                                           "('host', 'origin_ns', 'pid', 'rank') ORDER BY key";
    sqlite3 *database = NULL;
    sqlite3_stmt *query = NULL;
    char *problem = (source->is_summary ? open_summary : open_trace)(source->trace, &database);
    uint64_t identity = 0;
    if (!problem && !sqlite3_prepare_v2(database, sql, -1, &query, NULL))
        identity = source->is_summary ? identity_in_summary(query)
                                      : identity_in_trace(query, source->path);
    sqlite3_finalize(query);
    sqlite3_close(database);
    free(problem);
    return identity;
}
