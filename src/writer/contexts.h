/* Contexts, one row per lifetime. Ids are from 1, and 0 is none. */
#ifndef CUWHY_WRITER_CONTEXTS_H
#define CUWHY_WRITER_CONTEXTS_H

#include "writer/database.h"

typedef struct {
    uint32_t id;
    int32_t device;  /* or -1 */
    uint64_t handle; /* or 0 */
} live_context;

typedef struct {
    database *db;
    VECTOR(live_context) live;
    uint32_t count;
} context_table;

/* The runtime makes its context inside the first call that needs one, so a call may come with no
 * handle. It is then given the `recent` context or another that fits the device, or else a new
 * one, which adopts the next new handle that fits. */
uint32_t contexts_find(context_table *contexts, uint64_t handle, int32_t device, uint32_t recent);

void contexts_end(context_table *contexts, uint32_t id);

#endif
