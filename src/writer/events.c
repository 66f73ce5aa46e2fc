#include "writer/events.h"

#include "writer/pointer_map.h"

void events_open(event_table *events, database *db)
{
    *events = (event_table){.rows = batch_new(db, "events", 4)};
}

void events_free(event_table *events)
{
    map_free_with(&events->by_handle, free);
}

event *events_find(event_table *events, uint64_t handle, uint32_t context)
{
    event *found = map_get_pointer(&events->by_handle, handle);
    return found ? found : events_create(events, handle, NO_VALUE, context, 0);
}

event *events_create(event_table *events, uint64_t handle, int64_t flags, uint32_t context,
                     int64_t call)
{
    free(map_get_pointer(&events->by_handle, handle));
    event *created = NEW_ARRAY(event, 1);
    *created = (event){.id = ++events->count, .context = context};
    map_put_pointer(&events->by_handle, handle, created);
    batch_add(events->rows, (int64_t[]){created->id, (int64_t)handle, flags, nonzero(call)});
    return created;
}

void events_destroy(event_table *events, uint64_t handle, int64_t id)
{
    event *found = map_get_pointer(&events->by_handle, handle);
    if (found && found->id == id) {
        map_remove(&events->by_handle, handle);
        free(found);
    }
}

void events_end_context(event_table *events, uint32_t context)
{
    map kept = {0};
    for (size_t slot = 0; slot < events->by_handle.capacity; slot++) {
        map_entry entry = events->by_handle.entries[slot];
        event *each = (event *)(uintptr_t)entry.value;
        if (each && each->context == context)
            free(each);
        else if (each)
            map_put(&kept, entry.key, entry.value);
    }
    map_free(&events->by_handle);
    events->by_handle = kept;
}
