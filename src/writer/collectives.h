/* NCCL's communicators and collectives. A row is written at once, so that it shows in a hang, and
 * gets its stack and its launch when they are known. */
#ifndef CUWHY_WRITER_COLLECTIVES_H
#define CUWHY_WRITER_COLLECTIVES_H

#include "writer/nccl_groups.h"
#include "writer/stacks.h"

typedef struct {
    int64_t row;
    const call_stack *stack;
} stackless_collective;

typedef struct {
    database *db;
    int64_t origin_ns, count;
    map communicators; /* by the library's key */
    VECTOR(stackless_collective) stackless;
    nccl_groups groups;
} collective_table;

void collectives_open(collective_table *table, database *db, int64_t origin_ns);
void collectives_free(collective_table *table);

void collectives_define_communicator(collective_table *table, const communicator_record *record);
void collectives_add(collective_table *table, const collective_record *record,
                     const call_stack *stack);

/* Gives rows the stacks that have been resolved. True if none is left waiting. */
bool collectives_fill_stacks(collective_table *table);

#endif
