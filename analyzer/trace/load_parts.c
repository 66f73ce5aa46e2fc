/* Reads the calls or the operations with several threads. Each takes a range of ids, opens a
 * connection of its own and fills its own stretch of the array. */
#include "trace/loader.h"

#include "base/large_array.h"
#include "base/thread_pool.h"
#include "trace/rows.h"

#include <string.h>
#include <sys/stat.h>

/* No row is smaller, so a file with more ids than it has room for has large gaps between them. */
enum { FEWEST_BYTES_PER_ROW = 8 };

typedef struct {
    const table_query *query;
    const char *path;
    sqlite3 *database;   /* or NULL, to open one */
    int64_t after, last; /* the ids still to come */
    trace view;          /* a copy in which the table being read is this part's stretch */
    loader reader;
    bool done;
} part;

static bool take_row(void *context, sqlite3_value **values)
{
    part *p = context;
    int64_t id = sqlite3_value_int64(values[0]);
    /* This also keeps the rows inside the part's stretch. */
    p->reader.impossible |= id <= p->after || id > p->last;
    p->after = id;
    p->reader.row = values + 1;
    if (!p->reader.impossible)
        p->query->read(&p->reader);
    return !p->reader.impossible;
}

static void read_part(void *parts, size_t index)
{
    part *p = (part *)parts + index;
    sqlite3 *database = p->database;
    char *problem = database ? NULL : open_trace(p->path, &database);
    char *columns = format_string("id, %s", p->query->columns);
    char *source = format_string("%s WHERE id > %lld AND id <= %lld", p->query->table,
                                 (long long)p->after, (long long)p->last);
    problem = problem ? problem : read_rows(database, columns, source, take_row, p);
    p->done = !problem;
    if (!p->database)
        sqlite3_close(database);
    free(columns);
    free(source);
    free(problem);
}

/* The highest id, or 0 unless ids begin at 1 or later and are about as many as the rows. */
static size_t last_id(sqlite3 *database, const char *path, const char *table)
{
    char *sql =
        format_string("SELECT (SELECT min(id) FROM %s), (SELECT max(id) FROM %s) FROM "
                      "pragma_table_info('%s') WHERE name = 'id' AND type = 'INTEGER' AND pk",
                      table, table, table);
    sqlite3_stmt *query = NULL;
    int64_t last = 0;
    if (!sqlite3_prepare_v2(database, sql, -1, &query, NULL) && sqlite3_step(query) == SQLITE_ROW &&
        sqlite3_column_int64(query, 0) > 0)
        last = sqlite3_column_int64(query, 1);
    sqlite3_finalize(query);
    free(sql);
    struct stat status;
    bool plausible = last > 0 && last <= ROW_LIMIT && !stat(path, &status) &&
                     last <= status.st_size / FEWEST_BYTES_PER_ROW;
    return plausible ? (size_t)last : 0;
}

/* Makes `piece` an empty vector over the stretch of `whole` that belongs to the part. */
#define LEND(whole, piece, p) \
    ((piece).items = (whole).items + (p)->after + 1, (piece).count = 0, \
     (piece).capacity = (size_t)((p)->last - (p)->after))

/* Closes the gap that missing ids left before a piece. */
#define JOIN(whole, piece) \
    ((whole).items + (whole).count == (piece).items \
         ? NULL \
         : memmove((whole).items + (whole).count, (piece).items, \
                   (piece).count * sizeof *(piece).items), \
     (whole).count += (piece).count)

static void make_room(loader *l, size_t rows, bool of_calls)
{
    if (of_calls) {
        free(l->t->calls.items);
        free(l->call_ids.items);
        RESERVE(l->t->calls, rows + 1);
        RESERVE(l->call_ids, rows + 1);
    } else {
        free(l->t->ops.items);
        RESERVE(l->t->ops, rows + 1);
    }
}

static void join_part(loader *l, const part *p, bool of_calls)
{
    if (of_calls) {
        JOIN(l->t->calls, p->view.calls);
        JOIN(l->call_ids, p->reader.call_ids);
    } else {
        JOIN(l->t->ops, p->view.ops);
        l->t->kernel_count += p->view.kernel_count;
        l->t->copy_count += p->view.copy_count;
    }
}

bool read_log_in_parts(loader *l, sqlite3 *database, const char *path, const table_query *query,
                       bool of_calls)
{
    size_t rows = last_id(database, path, query->table);
    if (!rows)
        return false;
    /* Several connections would see a trace that is still being written at several moments. */
    bool closed = l->t->state && !strcmp(l->t->state, "closed");
    size_t count = closed && sqlite3_threadsafe() ? workers_for(rows) : 1;
    make_room(l, rows, of_calls);
    part *parts = NEW_ARRAY(part, count);
    for (size_t i = 0; i < count; i++) {
        part *p = &parts[i];
        *p = (part){query,
                    path,
                    i ? NULL : database,
                    (int64_t)(rows * i / count),
                    (int64_t)(rows * (i + 1) / count),
                    *l->t,
                    *l,
                    false};
        p->reader.t = &p->view;
        if (of_calls) {
            LEND(l->t->calls, p->view.calls, p);
            LEND(l->call_ids, p->reader.call_ids, p);
        } else {
            LEND(l->t->ops, p->view.ops, p);
        }
    }
    parallel_for(count, count, read_part, parts);
    bool done = true;
    for (size_t i = 0; i < count; i++)
        done &= parts[i].done;
    for (size_t i = 0; done && i < count; i++)
        join_part(l, &parts[i], of_calls);
    free(parts);
    return done;
}
