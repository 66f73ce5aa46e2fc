/* PyTorch's operator record_param_comms, which it puts around each request to NCCL. */
#ifndef CUWHY_TRACE_IMPORT_PYTORCH_COLLECTIVES_H
#define CUWHY_TRACE_IMPORT_PYTORCH_COLLECTIVES_H

#include "trace/import/records.h"

/* What a version of PyTorch does not write is NULL or UNKNOWN. */
typedef struct {
    const char *name, *element_type;
    const char *group_name, *group_ranks;
    int64_t group_size, first_rank, rank_stride; /* those two if the ranks are evenly spaced */
    int64_t elements_in, elements_out, sequence;
    int64_t rank; /* in the group: of the peer, the root, or else this process */
    int64_t peer; /* in the job */
} param_comms;

void add_param_comms(draft *d, int64_t thread, interval time, const param_comms *comms);

/* Gives the groups this process's place in them, once its rank in the job is known. */
void place_in_groups(draft *d, int64_t rank);

#endif
