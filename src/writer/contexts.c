#include "writer/contexts.h"

static bool fits(const live_context *context, int32_t device)
{
    return device < 0 || context->device < 0 || context->device == device;
}

static live_context *best_match(context_table *contexts, uint64_t handle, int32_t device,
                                uint32_t recent)
{
    live_context *fallback = NULL;
    EACH (context, contexts->live) {
        if (handle ? context->handle == handle : context->id == recent && fits(context, device))
            return context;
        if (!fallback && fits(context, device) && !(handle && context->handle))
            fallback = context;
    }
    return fallback;
}

uint32_t contexts_find(context_table *contexts, uint64_t handle, int32_t device, uint32_t recent)
{
    live_context *context = best_match(contexts, handle, device, recent);
    bool changed = !context;
    if (!context) {
        PUSH(contexts->live, (live_context){.id = ++contexts->count, .device = -1});
        context = &LAST(contexts->live);
    }
    if (handle)
        context->handle = handle;
    if (context->device < 0 && device >= 0) {
        context->device = device;
        changed = true;
    }
    if (changed)
        database_run(contexts->db, "REPLACE INTO contexts VALUES (?, ?)", "ii",
                     (int64_t)context->id, nonnegative(context->device));
    return context->id;
}

void contexts_end(context_table *contexts, uint32_t id)
{
    size_t kept = 0;
    EACH (context, contexts->live)
        if (context->id != id)
            contexts->live.items[kept++] = *context;
    contexts->live.count = kept;
}
