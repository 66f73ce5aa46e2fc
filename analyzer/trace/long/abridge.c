/* The ids of the rows to load go into temporary tables, which the loader obeys. */
#include "trace/long/abridge.h"

#include "base/progress.h"
#include "trace/limits.h"
#include "trace/load.h"
#include "trace/long/zones.h"

/* A stream is known by how many its line made before it, so the first ones are all kept. */
enum { ALWAYS_KEPT_STREAMS = 4096 };

static char *make_tables(sqlite3 *database)
{
    static const char *const names[] = {GROWING_TABLES};
    char *problem =
        run_sql(database,
                "CREATE TEMP TABLE IF NOT EXISTS kept_call_log (kept INTEGER PRIMARY KEY, reason);"
                "CREATE TEMP TABLE IF NOT EXISTS kept_times (since, until);"
                "DELETE FROM temp.kept_call_log; DELETE FROM temp.kept_times");
    for (size_t i = 0; !problem && i < COUNT_OF(names); i++)
        problem = run_sql(database,
                          "CREATE TEMP TABLE IF NOT EXISTS kept_%s (kept INTEGER PRIMARY KEY);"
                          "DELETE FROM temp.kept_%s",
                          names[i], names[i]);
    return problem;
}

/* Each kept stretch with the steps before and after it, joined where they meet. */
static call_run_list find_passages(const choice *c)
{
    const stretch *all = c->s->stretches.items;
    size_t count = c->s->stretches.count;
    call_run_list passages = {0};
    for (size_t i = 0; i < count; i++) {
        if (!c->of[i].is_kept)
            continue;
        call_run run = {.first = i ? all[i - 1].closing.first : all[i].all.first,
                        .last = i + 1 < count ? all[i + 1].opening.last : all[i].all.last};
        if (passages.count && run.first - 1 <= LAST(passages).last)
            LAST(passages).last = run.last;
        else
            PUSH(passages, run);
    }
    return passages;
}

static char *keep_passage(const skim *s, call_run run)
{
    bool is_first = run.first == s->stretches.items[0].all.first;
    bool is_last = run.last == LAST(s->stretches).all.last;
    nanos work_end = is_last ? 4 * TIME_LIMIT : NO_TIME;
    EACH (each, s->stretches)
        if (each->all.first >= run.first && each->all.last <= run.last)
            work_end = MAX(work_end, each->work_end);
    long long first = run.first, last = run.last;
    return run_sql(s->database,
                   "INSERT OR IGNORE INTO temp.kept_call_log SELECT id, %d FROM call_log "
                   "WHERE id BETWEEN %lld AND %lld;"
                   "INSERT INTO temp.kept_times SELECT min(min(start_ns), %lld), "
                   "max(max(start_ns + coalesce(duration_ns, 0)), %lld) FROM call_log "
                   "WHERE id BETWEEN %lld AND %lld",
                   KEPT_IN_PASSAGE, first, last, (long long)(is_first ? -TIME_LIMIT : TIME_LIMIT),
                   (long long)work_end, first, last);
}

static char *keep_call(sqlite3 *database, int64_t id, kept_reason reason)
{
    return run_sql(database, "INSERT OR IGNORE INTO temp.kept_call_log VALUES (%lld, %d)",
                   (long long)id, reason);
}

/* Keeps the rows whose ids are in that column of the source. */
static char *keep_named(sqlite3 *database, const char *table, const char *column,
                        const char *source)
{
    return run_sql(database,
                   "INSERT OR IGNORE INTO temp.kept_%s SELECT %s%s FROM %s "
                   "WHERE typeof(%s) = 'integer'",
                   table, column, strcmp(table, "call_log") ? "" : ", 1", source, column);
}

/* The nodes that ran, those that they were cloned from, and all that those follow. */
#define REACHED_NODES \
    "(WITH RECURSIVE reached(node) AS (SELECT graph_node FROM " KEPT_ROWS( \
        "operation_log") " UNION " \
                         "SELECT CASE WHEN by_edge THEN source ELSE original END FROM reached " \
                         "CROSS JOIN (SELECT 0 AS by_edge UNION SELECT 1) LEFT JOIN graph_nodes " \
                         "ON id = node " \
                         "LEFT JOIN graph_edges ON by_edge AND target = node) SELECT node FROM " \
                         "reached)"

/* What the kept calls and operations refer to, in an order that leaves no reference open. */
static char *keep_origins(sqlite3 *database)
{
    static const struct {
        const char *table, *column, *source;
    } references[] = {{"graph_nodes", "node", REACHED_NODES},
                      {"graph_edges", "kept", "temp.kept_graph_nodes"},
                      {"call_log", "call", KEPT_ROWS("graph_nodes")},
                      {"accesses", "access_set", KEPT_ROWS("call_log")},
                      {"allocations", "allocation",
                       "temp.kept_accesses CROSS JOIN accesses ON access_set = kept"},
                      {"call_log", "created_by", KEPT_ROWS("allocations")},
                      {"call_log", "freed_by", KEPT_ROWS("allocations")},
                      {"streams", "stream", KEPT_ROWS("call_log")},
                      {"streams", "stream", KEPT_ROWS("operation_log")},
                      {"call_log", "created_by", KEPT_ROWS("streams")},
                      {"events", "event", KEPT_ROWS("call_log")},
                      {"events", "value", KEPT_ROWS("call_log") " AND flags & 512"}};
    _Static_assert(CALL_SECOND_EVENT == 512 && KEPT_AS_ORIGIN == 1, "as written in the queries");
    char *problem =
        run_sql(database, "INSERT INTO temp.kept_streams SELECT id FROM streams LIMIT %d",
                ALWAYS_KEPT_STREAMS);
    for (size_t i = 0; !problem && i < COUNT_OF(references); i++)
        problem =
            keep_named(database, references[i].table, references[i].column, references[i].source);
    return problem;
}

static char *keep_rows(const skim *s, const call_run_list *passages)
{
    sqlite3 *database = s->database;
    char *problem = make_tables(database);
    EACH (run, *passages)
        problem = problem ? problem : keep_passage(s, *run);
    for (zoned_table table = 0; !problem && table < ZONED_COUNT; table++)
        problem = zones_keep(database, table);
    EACH (id, s->last_collectives)
        problem =
            problem ? problem
                    : run_sql(database, "INSERT OR IGNORE INTO temp.kept_collectives VALUES (%lld)",
                              (long long)*id);
    EACH (id, s->lasting_calls)
        problem = problem ? problem : keep_call(database, *id, KEPT_AS_ORIGIN);
    problem = problem ? problem : keep_origins(database);
    EACH_ROW (sort, s->sorts)
        problem =
            problem ? problem : keep_call(database, s->sorts.items[sort].first_id, KEPT_AS_SITE);
    return problem;
}

char *trace_load_abridged(trace *t, const choice *c)
{
    show_step("reading the trace");
    call_run_list passages = find_passages(c);
    char *problem = keep_rows(c->s, &passages);
    problem = problem ? problem : trace_load_kept(t, c->s->database);
    if (!problem && (problem = weigh_calls(t, c, &passages)))
        trace_free(t);
    free(passages.items);
    return problem;
}
