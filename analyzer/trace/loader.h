/* What load.c and load_parts.c share. */
#ifndef CUWHY_TRACE_LOADER_H
#define CUWHY_TRACE_LOADER_H

#include "common/map.h"
#include "trace/file.h"
#include "trace/limits.h"
#include "trace/trace.h"

typedef enum {
    DEVICES,
    CONTEXTS,
    THREADS,
    APIS,
    STREAMS,
    EVENTS,
    ALLOCATIONS,
    ACCESS_SETS,
    MODULES,
    FRAMES,
    STACKS,
    FUNCTIONS,
    SHAPES,
    GRAPH_NODES,
    RANGE_NAMES,
    COMMUNICATORS,
    COLLECTIVE_NAMES,
    ID_SPACES
} id_space;

typedef struct {
    trace *t;
    sqlite3_value **row;
    int64_t dense[ID_SPACES]; /* the ids from 1 to this are their own indexes */
    map indexes[ID_SPACES];   /* of the others */
    VECTOR(int64_t) call_ids; /* by call */
    index_list stack_depths;
    char *excess;    /* the limit that the row passes, in words */
    bool impossible; /* the row holds a value that no trace can have */
    bool too_long;   /* that value is a time past TIME_LIMIT */
} loader;

typedef struct {
    const char *table, *columns, *order;
    void (*read)(loader *);
} table_query;

/* Reads the calls or the operations quickly. If anything is amiss, it adds no rows and returns
 * false. The caller then reads the table row by row, which can say what is wrong. */
bool read_log_in_parts(loader *l, sqlite3 *database, const char *path, const table_query *query,
                       bool of_calls);

#endif
