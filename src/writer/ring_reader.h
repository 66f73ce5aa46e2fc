/* The consumer's side of the ring. The application can write anything there, so each record is
 * copied out before it is looked at. */
#ifndef CUWHY_WRITER_RING_READER_H
#define CUWHY_WRITER_RING_READER_H

#include "cuwhy/records.h"
#include "cuwhy/ring.h"

#include <stdbool.h>

typedef struct {
    int descriptor;
    ring_control *control;
    char *data;
    uint64_t tail, head;
    uint64_t suspect_until; /* after damage: before this, a word may not be a record's start */
    uint64_t damaged;       /* stretches that were not records */
    char *copy;
} ring_reader;

bool ring_reader_open(ring_reader *ring, int descriptor);
void ring_reader_close(ring_reader *ring);

bool ring_producer_is_alive(const ring_reader *ring);

/* Takes in what has been reserved since. False if the ring's own counters are damaged. */
bool ring_refresh(ring_reader *ring);

/* The next record up to the last refresh, followed by zeroes and valid until the next call; or
 * NULL. A half-written record is waited for, unless `step_over` is set. */
const void *ring_next(ring_reader *ring, bool step_over);

/* Gives the space that was read back to the producers. */
void ring_release(ring_reader *ring);

#endif
