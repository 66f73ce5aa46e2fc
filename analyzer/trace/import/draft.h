/* A trace in the making. Importers hand over records in any order. Those that grow with the run
 * wait in SQLite's temporary tables, so memory holds only what repeats: names, streams and stacks.
 */
#ifndef CUWHY_TRACE_IMPORT_DRAFT_H
#define CUWHY_TRACE_IMPORT_DRAFT_H

#include "common/map.h"
#include "common/memory.h"
#include "cuwhy/vocabulary.h"

#include <sqlite3.h>
#include <stdbool.h>

/* Stored as NULL. */
#define UNKNOWN INT64_MIN

typedef struct {
    int64_t cupti_id, context, priority;
    stream_kind kind;
} draft_stream;

typedef struct {
    int64_t hash, size, rank;
    int64_t first_rank, rank_stride; /* in the job, for a group of PyTorch's */
    int64_t created;                 /* if the profile saw that */
    int64_t last_sequence;
    bool is_shared;       /* the process holds several of its ranks, and does not say which asks */
    bool has_bad_numbers; /* the sequence that the profile gives cannot be used */
} draft_communicator;

typedef struct {
    sqlite3 *database;
    char *problem; /* the first; nothing is written after it */
    map statements, ids, communicator_ids;
    int64_t thread_count, context_count, function_count, shape_count, module_count, frame_count,
        stack_count, device_count;
    VECTOR(call_kind) apis;                   /* by id - 1 */
    VECTOR(draft_stream) streams;             /* by id - 1 */
    VECTOR(draft_communicator) communicators; /* by id - 1 */
    int64_t calls, operations;
    int64_t earliest, latest, total_time;
    int64_t clock_zero; /* the source's time zero, in CLOCK_REALTIME nanoseconds */
    bool knows_stream_flags, knows_environment, has_whole_graphs, has_stacks, has_overheads;
    bool has_unresolved_waits, has_channels, has_collectives, has_nccl_kernels, has_nccl_graphs;
} draft;

void draft_open(draft *d, const char *path);
/* Returns NULL, or a new string that says what went wrong since draft_open. */
char *draft_close(draft *d);
void draft_fail(draft *d, const char *format, ...) __attribute__((format(printf, 2, 3)));
void draft_check(draft *d, int status);

/* `sql` must be a constant. Its parameters are the numbers, and then up to two texts. */
void draft_write(draft *d, const char *sql, const char *text, const char *second_text,
                 const int64_t *numbers, size_t count);
#define WRITE_TEXTS(d, sql, text, second_text, ...) \
    draft_write(d, sql, text, second_text, (const int64_t[]){__VA_ARGS__}, \
                COUNT_OF(((const int64_t[]){__VA_ARGS__})))
#define WRITE(d, sql, ...) WRITE_TEXTS(d, sql, NULL, NULL, __VA_ARGS__)

void set_meta_text(draft *d, const char *key, const char *text);
void set_meta_number(draft *d, const char *key, int64_t number);

static inline int64_t known_or(int64_t value, int64_t otherwise)
{
    return value == UNKNOWN ? otherwise : value;
}

static inline int64_t id_or_null(int64_t id)
{
    return id ? id : UNKNOWN;
}

static inline int64_t column_or_unknown(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? UNKNOWN
                                                           : sqlite3_column_int64(row, column);
}

#endif
