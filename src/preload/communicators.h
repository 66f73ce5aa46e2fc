/* The process's live NCCL communicators, by hash, and their counts. They are kept whether or not a
 * window is open, so that ranks with different windows agree. Any thread may call. */
#ifndef CUWHY_PRELOAD_COMMUNICATORS_H
#define CUWHY_PRELOAD_COMMUNICATORS_H

#include "cuwhy/records.h"

typedef struct {
    int32_t size, rank;
} membership;

#define UNKNOWN_MEMBERSHIP ((membership){.size = 0, .rank = -1})

typedef enum { SERIES_SENDS, SERIES_RECEIVES, SERIES_COLLECTIVES } call_series;

/* The device of a communicator that is about to be joined. */
void note_nccl_device(int device);

/* A hash of 0 stands for one that NCCL has not worked out yet. */
void join_communicator(uint64_t hash, membership member);
void leave_communicator(uint64_t hash, membership member);

/* Sets the record's sequence, and its communicator once that is defined in the ring. */
void count_in_communicator(uint64_t hash, call_series series, collective_record *record);

/* From now on no sequence is given. */
void stop_numbering(void);

#endif
