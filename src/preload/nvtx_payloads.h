/* What the plain functions of NVTX share with its payload extension. */
#ifndef CUWHY_PRELOAD_NVTX_PAYLOADS_H
#define CUWHY_PRELOAD_NVTX_PAYLOADS_H

#include "preload/nccl.h"

#include <stddef.h>

/* A domain's handle is its name. */
bool is_nccl_domain(const char *domain);

/* Reads the first of an event's payloads by the schema that NCCL registered for it. */
nccl_payload read_nccl_payload(const void *payloads, size_t count);

#endif
