#include "writer/collectives.h"

#include "writer/clock.h"
#include "writer/pointer_map.h"

typedef struct {
    int64_t id;
    uint64_t hash;
    int32_t size;
    bool is_shared;
} communicator;

void collectives_open(collective_table *table, database *db, int64_t origin_ns)
{
    *table = (collective_table){.db = db, .origin_ns = origin_ns, .groups.db = db};
}

void collectives_free(collective_table *table)
{
    nccl_groups_free(&table->groups);
    map_free_with(&table->communicators, free);
    free(table->stackless.items);
}

void collectives_define_communicator(collective_table *table, const communicator_record *record)
{
    communicator *c = map_get_pointer(&table->communicators, record->key);
    if (!c) {
        c = NEW_ARRAY(communicator, 1);
        c->id = (int64_t)table->communicators.count + 1;
        map_put_pointer(&table->communicators, record->key, c);
    }
    *c = (communicator){c->id, record->hash, record->size, record->is_shared};
    database_run(table->db, "REPLACE INTO communicators VALUES (?, ?, ?, ?)", "iiii", c->id,
                 MAX((int64_t)c->hash, NO_VALUE + 1), c->size > 0 ? (int64_t)c->size : NO_VALUE,
                 nonnegative(record->rank));
}

void collectives_add(collective_table *table, const collective_record *record,
                     const call_stack *stack)
{
    const communicator *c = map_get_pointer(&table->communicators, record->communicator);
    if (!c)
        return;
    int64_t row = ++table->count;
    database_run(table->db, "INSERT INTO collectives VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL)",
                 "iitiiiii", row, c->id, record->function, nonnegative(record->sequence),
                 nonnegative(record->peer), nonnegative(record->bytes),
                 MAX(elapsed_ns(table->origin_ns, record->time_ns), NO_VALUE + 1),
                 nonzero(stack ? stack->id : 0));
    if (stack && !stack->id)
        PUSH(table->stackless, (stackless_collective){row, stack});
    /* NCCL drops an empty collective, and does that of a lone rank without a kernel of its own. */
    bool is_launched = record->peer >= 0 || (record->bytes && c->size != 1);
    nccl_groups_add(&table->groups, record, (grouped_row){row, c->hash}, is_launched, c->is_shared);
}

bool collectives_fill_stacks(collective_table *table)
{
    size_t filled = 0;
    EACH (waiting, table->stackless) {
        if (!waiting->stack->id)
            break;
        database_run(table->db, "UPDATE collectives SET stack = ? WHERE id = ?", "ii",
                     waiting->stack->id, waiting->row);
        filled++;
    }
    DROP_FIRST(table->stackless, filled);
    return !table->stackless.count;
}
