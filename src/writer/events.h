/* Events, one row per lifetime. Only live ones are kept in memory. */
#ifndef CUWHY_WRITER_EVENTS_H
#define CUWHY_WRITER_EVENTS_H

#include "writer/database.h"

typedef struct {
    int64_t id;
    int64_t capture; /* that it was last recorded in, or 0 */
    uint32_t context;
} event;

typedef struct {
    batch *rows;
    map by_handle;
    int64_t count;
} event_table;

void events_open(event_table *events, database *db);
void events_free(event_table *events);

/* A new one if the handle has not been seen. */
event *events_find(event_table *events, uint64_t handle, uint32_t context);
event *events_create(event_table *events, uint64_t handle, int64_t flags, uint32_t context,
                     int64_t call);

/* Leaves the handle alone if it has meanwhile gone to another event than `id`. */
void events_destroy(event_table *events, uint64_t handle, int64_t id);
void events_end_context(event_table *events, uint32_t context);

#endif
