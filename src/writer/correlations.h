/* From CUPTI's correlation ids to calls, in bounded memory. Ids mostly count up, so the recent
 * ones sit in a table by their low bits. A call that is pushed out while its GPU work has yet to
 * be reported, as behind a long kernel, moves to a second, smaller store. */
#ifndef CUWHY_WRITER_CORRELATIONS_H
#define CUWHY_WRITER_CORRELATIONS_H

#include "common/map.h"

#include <stdbool.h>

enum { RECENT_CORRELATIONS = 1 << 19, OVERDUE_CORRELATIONS = 1 << 17 };

typedef struct {
    uint32_t correlation;
    uint32_t stream;
    int64_t call : 56;
    bool awaits_work : 1;
    bool is_graph_launch : 1;
    bool is_outside : 1; /* of every window */
} correlated_call;

typedef struct {
    correlated_call *recent, *overdue;
    map overdue_by_id;
    size_t overdue_count;
} correlation_table;

void correlations_open(correlation_table *table);
void correlations_free(correlation_table *table);
void correlations_put(correlation_table *table, correlated_call entry);
correlated_call *correlations_find(const correlation_table *table, uint32_t id); /* or NULL */

#endif
