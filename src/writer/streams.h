/* Streams, one row per lifetime, and the graph captures that they are part of. Ids are from 1,
 * and 0 is none. */
#ifndef CUWHY_WRITER_STREAMS_H
#define CUWHY_WRITER_STREAMS_H

#include "cuwhy/records.h"
#include "cuwhy/vocabulary.h"
#include "writer/database.h"

typedef struct {
    stream_kind kind;
    uint32_t context;
    uint32_t cupti_id;
    int32_t priority;
    uint64_t handle;
    int64_t created_by, destroyed_by;
    int64_t capture; /* the call that began the last capture which it joined */
} stream;

typedef struct {
    batch *rows;
    VECTOR(stream) all;
    map by_handle, defaults, by_cupti_id;
    map descriptions; /* of handles that have no row yet */
    map captures;     /* those in progress, to their origin streams */
} stream_table;

void streams_open(stream_table *streams, database *db);
void streams_free(stream_table *streams);

bool is_default_stream(uint64_t handle);

/* The stream that a handle means to this thread now; a new one if it has not been seen. */
uint32_t streams_find(stream_table *streams, uint64_t handle, uint32_t context, uint32_t thread);
stream_kind streams_kind(const stream_table *streams, uint32_t id);

void streams_describe(stream_table *streams, const stream_record *record);
uint32_t streams_create(stream_table *streams, uint64_t handle, uint64_t flags, int32_t priority,
                        uint32_t context, int64_t call);
void streams_destroy(stream_table *streams, uint32_t id, int64_t call);
void streams_end_context(stream_table *streams, uint32_t context, int64_t call);

void streams_learn_cupti_id(stream_table *streams, uint32_t id, int32_t device, uint32_t cupti_id);
uint32_t streams_find_cupti_id(const stream_table *streams, int32_t device, uint32_t cupti_id);
uint32_t streams_add_unknown(stream_table *streams, uint32_t context);

void capture_begin(stream_table *streams, uint32_t origin, int64_t call);
void capture_join(stream_table *streams, uint32_t id, int64_t capture);
void capture_end(stream_table *streams, uint32_t origin);
bool capture_is_open(const stream_table *streams, int64_t capture);
int64_t capture_of(const stream_table *streams, uint32_t id); /* the open one, or 0 */

#endif
