/* Follows NCCL's calls by the NVTX ranges that it puts around them, and numbers each collective,
 * send and receive as the other ranks do. Both functions preserve errno. */
#ifndef CUWHY_PRELOAD_NCCL_H
#define CUWHY_PRELOAD_NCCL_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    NCCL_HASH,
    NCCL_SIZE,
    NCCL_RANK,
    NCCL_DEVICE,
    NCCL_DEVICE_COUNT,
    NCCL_BYTES,
    NCCL_PEER,
    NCCL_FIELD_COUNT
} nccl_field;

typedef struct {
    bool has[NCCL_FIELD_COUNT];
    int64_t values[NCCL_FIELD_COUNT];
} nccl_payload;

void nccl_call_begins(const char *function, const nccl_payload *payload);
void nccl_call_ends(const nccl_payload *payload);

#endif
