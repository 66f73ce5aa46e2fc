/* Kernels, one row per symbol. */
#ifndef CUWHY_WRITER_FUNCTIONS_H
#define CUWHY_WRITER_FUNCTIONS_H

#include "writer/database.h"
#include "writer/modules.h"

typedef struct {
    database *db;
    map by_key, by_symbol, device_runtime;
    map of_nccl; /* the ids of those that run collectives */
} function_table;

void functions_define(function_table *functions, module_table *modules,
                      const function_record *record);
void functions_note_device_runtime(function_table *functions, const device_runtime_record *record);
void functions_note_uses(function_table *functions, const parameter_uses_record *record);
int64_t functions_find(const function_table *functions, uint64_t key); /* or 0 */
void functions_free(function_table *functions);

#endif
