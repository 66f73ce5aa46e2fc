/* The stand-in for NCCL. It moves no data, but emits the NVTX ranges and payloads of NCCL 2.28, and
 * launches kernels when and where that does. STANDIN_NCCL=2.24 gives that version's payloads. */
#ifndef STANDIN_NCCL_H
#define STANDIN_NCCL_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* Without this header there is no stand-in. */
#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif

/* The program fills this in, in place of a unique id and a configuration. */
typedef struct {
    uint64_t hash;
    int size, rank, device;
    bool is_non_blocking;
    int extra_kernels;             /* that each group needs */
    void (*before_launch)(void *); /* where NCCL would connect to its peers */
} nccl_communicator;

void standin_nccl_start(CUcontext context);

/* Waits for the threads of non-blocking groups. */
void standin_nccl_wait(void);

void ncclCommInitRankConfig(const nccl_communicator *c);
void ncclCommInitAll(const nccl_communicator *first);
void ncclCommSplit(void);
void ncclCommDestroy(const nccl_communicator *c);
void ncclCommAbort(const nccl_communicator *c);
void ncclGroupStart(void);
void ncclGroupEnd(void);
void ncclGroupSimulateEnd(void);
void ncclAllReduce(const nccl_communicator *c, size_t bytes, CUstream stream);
void ncclAllGather(const nccl_communicator *c, size_t bytes, CUstream stream);
void ncclSend(const nccl_communicator *c, size_t bytes, int peer, CUstream stream);
void ncclRecv(const nccl_communicator *c, size_t bytes, int peer, CUstream stream);

#endif
