/* Reads a trace from a database that open_trace has opened. Each function returns NULL, or a new
 * string that says why the trace cannot be read. */
#ifndef CUWHY_TRACE_LOAD_H
#define CUWHY_TRACE_LOAD_H

#include "trace/trace.h"

#include <sqlite3.h>

/* The tables that grow with the run, beside call_log. */
#define GROWING_TABLES \
    "operation_log", "overheads", "collectives", "ranges", "samples", "observations", \
        "host_accesses", "accesses", "allocations", "events", "graph_nodes", "graph_edges", \
        "streams"

/* Checks the tables' sizes, which is quick. If the trace is to be abridged, those that grow with
 * the run may be larger. */
char *trace_check_sizes(sqlite3 *database, bool is_long);

char *trace_load(trace *t, sqlite3 *database, const char *path);

/* Of a table that grows with the run, loads only the ids in the temporary table kept_TABLE. */
char *trace_load_kept(trace *t, sqlite3 *database);

#endif
