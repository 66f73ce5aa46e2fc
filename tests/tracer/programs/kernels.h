/* Two kernels, registered and launched in the way of nvcc's generated code. */
#ifndef TESTS_KERNELS_H
#define TESTS_KERNELS_H

#include "program.h"

#include <cuda_runtime_api.h>

/* kernel<<<grid, block, shared, stream>>>(...) */
#define LAUNCH(label, kernel, ...) \
    state_call(label, "cudaLaunchKernel", __FILE__, __LINE__, __device_stub_##kernel(__VA_ARGS__))

/* In one block of `count` threads. */
cudaError_t __device_stub_scale(cudaStream_t stream, float *values, int count);
/* In a 4x3x2 grid of 32x8x1 blocks, with 256 bytes of dynamic shared memory. */
cudaError_t __device_stub_blend(cudaStream_t stream, float *out, blend_inputs inputs, void *other);

#endif
