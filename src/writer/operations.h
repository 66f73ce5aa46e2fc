/* What CUPTI reports after the fact: GPU operations and overheads. */
#ifndef CUWHY_WRITER_OPERATIONS_H
#define CUWHY_WRITER_OPERATIONS_H

#include "writer/contexts.h"
#include "writer/correlations.h"
#include "writer/functions.h"
#include "writer/streams.h"
#include "writer/windows.h"

/* A record whose correlation id an open call may yet show at its exit. */
typedef struct {
    int64_t last_call; /* entered before the record came */
    bool is_overhead;
    union {
        operation_record operation;
        overhead_record overhead;
    };
} unmatched_record;

typedef struct {
    int64_t origin_ns;
    int64_t latest_plausible_ns;
    context_table *contexts;
    stream_table *streams;
    const function_table *functions;
    const correlation_table *correlations;
    const window_table *windows;
    batch *operation_rows, *overhead_rows, *shape_rows;
    map shapes;
    VECTOR(unmatched_record) unmatched;
    int64_t count;
    uint64_t lost; /* without usable times, or without room */
    bool has_no_room;
} operation_table;

/* The members that point to other tables, and the origin, must be set. */
void operations_open(operation_table *operations, database *db);
void operations_free(operation_table *operations);

void operations_add(operation_table *operations, const operation_record *record, int64_t last_call);
void operations_add_overhead(operation_table *operations, const overhead_record *record,
                             int64_t last_call);

/* Writes the unmatched records, but for those that a call from `oldest_open` on could claim. */
void operations_settle(operation_table *operations, int64_t oldest_open);

#endif
