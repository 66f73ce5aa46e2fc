#include "writer/functions.h"

#include "common/vocabulary.h"
#include "writer/demangle.h"

void functions_define(function_table *functions, module_table *modules,
                      const function_record *record)
{
    /* nvcc gives a kernel's host function the kernel's own symbol. It is looked up at once, since
     * the name decides the id; that reads no debug information. */
    const char *symbol =
        record->symbol[0] ? record->symbol : modules_symbol(modules, record->host_address);
    uint64_t identity = symbol ? hash_text(0, symbol) : hash_mix(record->key, record->host_address);
    int64_t id = (int64_t)map_get(&functions->by_symbol, identity);
    if (!id) {
        id = (int64_t)functions->by_symbol.count + 1;
        map_put(&functions->by_symbol, identity, id);
        char *name = symbol ? demangle(symbol) : NULL;
        database_run(functions->db, "INSERT INTO functions VALUES (?, ?, ?, ?)", "itti", id, name,
                     symbol, (int64_t)map_get(&functions->device_runtime, identity));
        free(name);
        if (is_nccl_kernel(symbol))
            map_put(&functions->of_nccl, id, true);
    }
    if (record->key)
        map_put(&functions->by_key, record->key, id);
}

void functions_note_device_runtime(function_table *functions, const device_runtime_record *record)
{
    uint64_t identity = hash_text(0, record->symbol);
    if (record->use <= map_get(&functions->device_runtime, identity))
        return;
    map_put(&functions->device_runtime, identity, record->use);
    database_run(functions->db, "UPDATE functions SET device_runtime = ? WHERE id = ?", "ii",
                 (int64_t)record->use, nonzero(map_get(&functions->by_symbol, identity)));
}

/* Kernels of one name share a row, so nothing is known of them if their code differs. */
void functions_note_uses(function_table *functions, const parameter_uses_record *record)
{
    int64_t id = functions_find(functions, record->function);
    if (id)
        database_run(functions->db,
                     "INSERT INTO parameter_uses VALUES (?, ?) ON CONFLICT (function) "
                     "DO UPDATE SET uses = '' WHERE uses != excluded.uses",
                     "it", id, record->uses);
}

int64_t functions_find(const function_table *functions, uint64_t key)
{
    return (int64_t)map_get(&functions->by_key, key);
}

void functions_free(function_table *functions)
{
    map_free(&functions->by_key);
    map_free(&functions->of_nccl);
    map_free(&functions->by_symbol);
    map_free(&functions->device_runtime);
}
