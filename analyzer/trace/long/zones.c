#include "trace/long/zones.h"

#include "trace/file.h"

/* A few hundred kilobytes of the file. */
enum { ZONE_ROWS = 4096 };

#define END_OF_SPAN "coalesce(start_ns + duration_ns, 1 << 62)"

static const struct {
    const char *name, *call, *start, *end;
} tables[ZONED_COUNT] = {[ZONED_OPERATIONS] = {"operation_log", "call", "start_ns", "start_ns"},
                         [ZONED_OVERHEADS] = {"overheads", "call", "start_ns", END_OF_SPAN},
                         [ZONED_COLLECTIVES] = {"collectives", "call", "time_ns", "time_ns"},
                         [ZONED_RANGES] = {"ranges", "NULL", "start_ns", END_OF_SPAN},
                         [ZONED_SAMPLES] = {"samples", "NULL", "time_ns", "time_ns"},
                         [ZONED_OBSERVATIONS] = {"observations", "NULL", "start_ns", END_OF_SPAN},
                         [ZONED_HOST_ACCESSES] = {"host_accesses", "NULL", "time_ns", "time_ns"},
                         [ZONED_CREATIONS] = {"allocations", "created_by", "NULL", "NULL"},
                         [ZONED_RELEASES] = {"allocations", "freed_by", "NULL", "NULL"}};

typedef struct {
    int64_t least, most;
} bounds;

typedef struct {
    bounds ids, calls, times;
} zone;

typedef struct {
    VECTOR(zone) zones;
    size_t rows;
    row_reader *read;
    void *context;
} mapper;

char *zones_begin(sqlite3 *database)
{
    return run_sql(database, "PRAGMA temp_store = MEMORY; CREATE TEMP TABLE zones (zoned_table, "
                             "first_id, last_id, first_call, last_call, first_time, last_time)");
}

static void widen(bounds *b, sqlite3_value *value)
{
    if (is_null_value(value))
        return;
    int64_t number = sqlite3_value_int64(value);
    *b = (bounds){MIN(b->least, number), MAX(b->most, number)};
}

static bool map_row(void *context, sqlite3_value **row)
{
    mapper *m = context;
    const bounds none = {INT64_MAX, INT64_MIN};
    if (m->rows++ % ZONE_ROWS == 0)
        PUSH(m->zones, (zone){none, none, none});
    zone *z = &LAST(m->zones);
    widen(&z->ids, row[0]);
    widen(&z->calls, row[1]);
    if (is_null_value(row[1])) {
        widen(&z->times, row[2]);
        widen(&z->times, row[3]);
    }
    return !m->read || m->read(m->context, row + 4);
}

static char *store_zones(sqlite3 *database, zoned_table table, const mapper *m)
{
    sqlite3_stmt *insert = NULL;
    bool failed = sqlite3_prepare_v2(
        database, "INSERT INTO temp.zones VALUES (?, ?, ?, ?, ?, ?, ?)", -1, &insert, NULL);
    for (size_t i = 0; !failed && i < m->zones.count; i++) {
        const zone *z = &m->zones.items[i];
        const int64_t values[] = {table,         z->ids.least,   z->ids.most,  z->calls.least,
                                  z->calls.most, z->times.least, z->times.most};
        for (int at = 0; at < (int)COUNT_OF(values); at++)
            sqlite3_bind_int64(insert, at + 1, values[at]);
        sqlite3_step(insert);
        failed = sqlite3_reset(insert);
    }
    char *problem = failed ? database_problem(database) : NULL;
    sqlite3_finalize(insert);
    return problem;
}

char *zones_map(sqlite3 *database, zoned_table table, const char *columns, row_reader *read,
                void *context)
{
    if (!has_table(database, tables[table].name))
        return NULL;
    mapper m = {.read = read, .context = context};
    char *all = format_string("id, %s, %s, %s%s%s", tables[table].call, tables[table].start,
                              tables[table].end, read ? ", " : "", read ? columns : "");
    char *problem = read_rows(database, all, tables[table].name, map_row, &m);
    problem = problem ? problem : store_zones(database, table, &m);
    free(all);
    free(m.zones.items);
    return problem;
}

char *zones_keep(sqlite3 *database, zoned_table table)
{
    const char *name = tables[table].name, *call = tables[table].call;
    if (!has_table(database, name))
        return NULL;
    return run_sql(
        database,
        "INSERT OR IGNORE INTO temp.kept_%s SELECT id FROM (SELECT * FROM temp.zones "
        "  WHERE zoned_table = %d AND ("
        "    EXISTS (SELECT 1 FROM temp.kept_call_log WHERE kept BETWEEN first_call AND last_call)"
        "    OR EXISTS (SELECT 1 FROM temp.kept_times"
        "               WHERE since <= last_time AND until >= first_time)) LIMIT -1) "
        "CROSS JOIN %s WHERE id BETWEEN first_id AND last_id AND CASE WHEN %s IS NULL "
        "  THEN EXISTS (SELECT 1 FROM temp.kept_times WHERE since <= %s AND until >= %s) "
        "  ELSE +%s IN (SELECT kept FROM temp.kept_call_log) END",
        name, table, name, call, tables[table].end, tables[table].start, call);
}
