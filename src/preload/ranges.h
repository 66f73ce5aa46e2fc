/* Descriptions of the memory that copies, memsets and their kin name. */
#ifndef CUWHY_PRELOAD_RANGES_H
#define CUWHY_PRELOAD_RANGES_H

#include "preload/describe.h"

#include <cuda.h>
#include <driver_types.h>

/* One side of a copy. */
typedef struct {
    word address;
    word pitch, slice_rows;
    memory_kind memory; /* MEMORY_UNKNOWN: ask the driver */
} place;

static inline place linear(word address)
{
    return (place){.address = address};
}

static inline place pitched(word address, word pitch)
{
    return (place){.address = address, .pitch = pitch};
}

static inline place in_array(word array)
{
    return (place){.address = array, .memory = MEMORY_ARRAY};
}

/* Only the runtime knows where a __device__ variable is. */
static inline place in_symbol(void)
{
    return (place){.memory = MEMORY_DEVICE};
}

/* CUDA_MEMCPY3D_BATCH_OP and cudaMemcpy3DBatchOp, which headers before 12.8 lack. */
typedef struct {
    int type;
    word address, row_length, layer_height, unused;
} batch_operand;

typedef struct {
    batch_operand source, destination;
    word width, height, depth;
    int source_order;
    unsigned flags;
} batch_copy_3d;

/* CUmemcpyAttributes and cudaMemcpyAttributes. */
typedef struct {
    int source_order;
    int unused[5];
} batch_attributes;

void touches(description *d, access_mode mode, word address, word bytes);
void touches_each(description *d, const word *addresses, const word *sizes, word count);
void touches_values(description *d, const CUstreamBatchMemOpParams *operations, unsigned count);
void fills_rows(description *d, word address, word pitch, word width, word rows);
void fills_3d(description *d, struct cudaPitchedPtr target, struct cudaExtent extent);

void copies(description *d, place source, place destination, word bytes);
void copies_rows(description *d, place source, place destination, word width, word rows);
void copies_2d(description *d, const CUDA_MEMCPY2D *copy);
void copies_3d(description *d, const CUDA_MEMCPY3D *copy);
void copies_3d_peer(description *d, const CUDA_MEMCPY3D_PEER *copy);
void copies_runtime_3d(description *d, const struct cudaMemcpy3DParms *copy);
void copies_runtime_3d_peer(description *d, const struct cudaMemcpy3DPeerParms *copy);
void copies_batch(description *d, const word *sources, const word *destinations, const word *sizes,
                  word count, const batch_attributes *attributes, word attribute_count);
void copies_batch_3d(description *d, const batch_copy_3d *batch, word count);

#endif
