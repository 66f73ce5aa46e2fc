/* What an importer can say about NCCL. A profile has the requests and the launches, and nothing but
 * their times and threads to tie them together. */
#ifndef CUWHY_TRACE_IMPORT_COLLECTIVES_H
#define CUWHY_TRACE_IMPORT_COLLECTIVES_H

#include "trace/import/records.h"

typedef struct {
    const char *function; /* as in the table `collectives` */
    int64_t thread;
    interval time;
    int64_t communicator, sequence, peer, bytes;
    bool may_be_grouped; /* the profile does not show groups, so its launch may follow its end */
} collective_request;

/* Valid until the next call. Its id is communicator_id(). */
draft_communicator *communicator_with_hash(draft *d, uint64_t hash);

static inline int64_t communicator_id(const draft *d, const draft_communicator *communicator)
{
    return communicator - d->communicators.items + 1;
}

void add_collective(draft *d, const collective_request *request);
/* ncclGroupStart or ncclGroupEnd */
void add_group_border(draft *d, int64_t thread, interval time, bool is_start);

/* After write_calls. */
void write_collectives(draft *d);

#endif
