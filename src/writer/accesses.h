/* The memory that a call names, stored once per distinct set. */
#ifndef CUWHY_WRITER_ACCESSES_H
#define CUWHY_WRITER_ACCESSES_H

#include "writer/allocations.h"

/* Members are as in the table, with NO_VALUE for NULL. */
typedef struct {
    int64_t mode, memory, allocation, address, bytes, rows, pitch, parameter, parameter_offset;
} memory_access;

typedef VECTOR(memory_access) access_list;

typedef struct {
    batch *rows;
    map sets;
    int64_t count;
} access_table;

void accesses_open(access_table *accesses, database *db);

/* Replaces the list with the record's ranges and pointers, as the allocations stand now. */
void accesses_read(access_list *list, const arguments_record *record, allocation_table *allocations,
                   uint32_t context);

/* The set's id, or 0 for an empty list. */
int64_t accesses_intern(access_table *accesses, const access_list *list);

#endif
