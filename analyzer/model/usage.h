/* Where the traced time went. */
#ifndef CUWHY_MODEL_USAGE_H
#define CUWHY_MODEL_USAGE_H

#include "model/model.h"

typedef struct {
    nanos busy;
    nanos overlapped; /* while another stream of the device worked too */
    uint64_t kernels, copies;
    uint64_t released_by[EDGE_KIND_COUNT];
} stream_usage;

typedef struct {
    nanos busy;
    nanos overlapped; /* with two or more operations at once */
    uint32_t streams, most_at_once;
} device_usage;

typedef struct {
    stream_usage *streams;
    device_usage *devices;
    /* These three make up the span. Waits are the idle time with a CUDA call or its work under way.
     */
    nanos gpu_work, waits, host_work;
    nanos inferred; /* the part of gpu_work that is children launched from the device */
    nanos unexplained;
} usage;

void usage_measure(usage *u, const model *m);
void usage_free(usage *u);

/* The chain of releases that ends in the last operation. Its times make up the span. */
typedef struct {
    uint64_t operations;
    nanos kernels, copies, calls, host_work, latency;
    uint64_t edges[EDGE_KIND_COUNT], host_waits;
} critical_path;

critical_path find_critical_path(const model *m);

#endif
