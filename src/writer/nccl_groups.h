/* Binds collectives to the launches that run them. At a group's end NCCL launches each
 * communicator's kernels in turn, by ascending hash. It does so from the thread that asked or, for
 * non-blocking communicators, from a new thread for each group. Where that leaves a doubt, a row
 * gets no launch. Threads are the library's numbers. */
#ifndef CUWHY_WRITER_NCCL_GROUPS_H
#define CUWHY_WRITER_NCCL_GROUPS_H

#include "cuwhy/records.h"
#include "writer/database.h"

typedef struct {
    int64_t row;
    uint64_t hash; /* of its communicator */
} grouped_row;

typedef struct {
    uint32_t thread, number; /* as in collective_record */
    uint32_t asked;
    uint32_t launcher; /* a thread, or 0 before the first launch */
    bool is_doubtful;
    size_t launches, communicators;
    int64_t last_launch;
    VECTOR(grouped_row) members; /* those that need a launch */
} nccl_group;

typedef struct {
    database *db;
    VECTOR(nccl_group) open; /* oldest first */
    map askers;              /* the threads that have asked for a collective */
} nccl_groups;

/* `is_shared` says that the communicator has several ranks in this process. */
void nccl_groups_add(nccl_groups *groups, const collective_record *record, grouped_row member,
                     bool is_launched, bool is_shared);

/* For a launch of one of NCCL's kernels. It may be told more than once. */
void nccl_groups_note_launch(nccl_groups *groups, uint32_t thread, int64_t call);

/* At a gap in the recording, and at its end. */
void nccl_groups_close(nccl_groups *groups);
void nccl_groups_free(nccl_groups *groups);

#endif
