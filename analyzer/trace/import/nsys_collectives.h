/* NCCL's NVTX ranges in an export of Nsight Systems. From NCCL 2.25 on, their payloads name the
 * communicator. An export has those as JSON or as bytes, if it was asked for either. */
#ifndef CUWHY_TRACE_IMPORT_NSYS_COLLECTIVES_H
#define CUWHY_TRACE_IMPORT_NSYS_COLLECTIVES_H

#include "trace/import/records.h"

typedef struct {
    const char *name;
    int64_t thread;
    interval time;
    const char *json;
    const unsigned char *bytes;
    size_t length;
} nvtx_range;

/* `layouts` learns where each field lies in the bytes of a payload. */
void note_payload_field(map *layouts, int64_t domain, int64_t schema, const char *name,
                        int64_t offset);

/* Ignores what is not NCCL's. */
void add_nccl_range(draft *d, const map *layouts, const nvtx_range *range);

/* This process's rank in the job, as far as its communicators show it, or UNKNOWN. The job has at
 * least that many processes. */
int64_t rank_by_communicators(const draft *d, int64_t processes);

#endif
