#include "writer/correlations.h"

#include "common/memory.h"
#include "writer/pointer_map.h"

void correlations_open(correlation_table *table)
{
    *table = (correlation_table){.recent = NEW_ARRAY(correlated_call, RECENT_CORRELATIONS),
                                 .overdue = NEW_ARRAY(correlated_call, OVERDUE_CORRELATIONS)};
}

void correlations_free(correlation_table *table)
{
    free(table->recent);
    free(table->overdue);
    map_free(&table->overdue_by_id);
}

static void keep_overdue(correlation_table *table, correlated_call entry)
{
    correlated_call *slot = &table->overdue[table->overdue_count++ % OVERDUE_CORRELATIONS];
    if (map_get_pointer(&table->overdue_by_id, slot->correlation) == slot)
        map_remove(&table->overdue_by_id, slot->correlation);
    *slot = entry;
    map_put_pointer(&table->overdue_by_id, entry.correlation, slot);
}

void correlations_put(correlation_table *table, correlated_call entry)
{
    if (!entry.correlation)
        return;
    correlated_call *slot = &table->recent[entry.correlation % RECENT_CORRELATIONS];
    if (slot->awaits_work && slot->correlation != entry.correlation)
        keep_overdue(table, *slot);
    *slot = entry;
}

correlated_call *correlations_find(const correlation_table *table, uint32_t id)
{
    if (!id)
        return NULL;
    correlated_call *slot = &table->recent[id % RECENT_CORRELATIONS];
    return slot->correlation == id ? slot : map_get_pointer(&table->overdue_by_id, id);
}
