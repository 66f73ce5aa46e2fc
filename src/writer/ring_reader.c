#include "writer/ring_reader.h"

#include "common/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define MAPPED_BYTES (RING_CONTROL_BYTES + 2 * RING_DATA_BYTES)
#define WORD sizeof(uint64_t)

static bool map_at(char *address, uint64_t bytes, int descriptor, off_t offset)
{
    return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor,
                offset) != MAP_FAILED;
}

bool ring_reader_open(ring_reader *ring, int descriptor)
{
    struct stat file;
    if (fstat(descriptor, &file) || (uint64_t)file.st_size < RING_CONTROL_BYTES + RING_DATA_BYTES)
        return false;
    char *base = mmap(NULL, MAPPED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return false;
    *ring = (ring_reader){.descriptor = descriptor,
                          .control = (ring_control *)base,
                          .data = base + RING_CONTROL_BYTES,
                          .copy = NEW_ARRAY(char, RING_MAX_RECORD_BYTES + WORD)};
    if (map_at(base, RING_CONTROL_BYTES + RING_DATA_BYTES, descriptor, 0) &&
        map_at(ring->data + RING_DATA_BYTES, RING_DATA_BYTES, descriptor, RING_CONTROL_BYTES) &&
        ring->control->magic == RING_MAGIC)
        return true;
    ring_reader_close(ring);
    return false;
}

void ring_reader_close(ring_reader *ring)
{
    munmap(ring->control, MAPPED_BYTES);
    free(ring->copy);
}

bool ring_producer_is_alive(const ring_reader *ring)
{
    struct flock lock = {.l_type = F_WRLCK, .l_len = 1};
    return !fcntl(ring->descriptor, F_GETLK, &lock) && lock.l_type != F_UNLCK;
}

bool ring_refresh(ring_reader *ring)
{
    uint64_t head = atomic_load_explicit(&ring->control->head, memory_order_acquire);
    if (head % WORD || head - ring->tail > RING_DATA_BYTES)
        return false;
    ring->head = head;
    return true;
}

static bool is_plausible(const ring_reader *ring, uint64_t header)
{
    uint32_t bytes = RECORD_BYTES(header);
    return RECORD_TYPE(header) >= RECORD_PENDING && RECORD_TYPE(header) <= LAST_RECORD_TYPE &&
           bytes > WORD && bytes % WORD == 0 && bytes <= RING_MAX_RECORD_BYTES &&
           bytes <= ring->head - ring->tail;
}

static void consume(ring_reader *ring, char *record, uint64_t bytes)
{
    memset(record, 0, bytes);
    ring->tail += bytes;
}

const void *ring_next(ring_reader *ring, bool step_over)
{
    while (ring->tail < ring->head) {
        char *record = ring->data + ring->tail % RING_DATA_BYTES;
        uint64_t header = atomic_load_explicit((record_header *)record, memory_order_acquire);
        uint32_t bytes = RECORD_BYTES(header);
        bool plausible = is_plausible(ring, header);
        if (plausible && RECORD_TYPE(header) != RECORD_PENDING) {
            memcpy(ring->copy, &header, WORD);
            memcpy(ring->copy + WORD, record + WORD, bytes - WORD);
            memset(ring->copy + bytes, 0, WORD);
            consume(ring, record, bytes);
            return ring->copy;
        }
        if (ring->tail < ring->suspect_until) {
            consume(ring, record, WORD);
        } else if (header && !plausible) {
            ring->damaged++;
            ring->suspect_until = ring->head;
        } else if (step_over) {
            consume(ring, record, header ? bytes : WORD);
        } else {
            break;
        }
    }
    return NULL;
}

void ring_release(ring_reader *ring)
{
    atomic_store_explicit(&ring->control->tail, ring->tail, memory_order_release);
}
