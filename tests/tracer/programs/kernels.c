#include "kernels.h"

void __cudaRegisterFunction(void **image, const void *stub, char *device_function,
                            const char *symbol, int thread_limit, uint3 *thread, uint3 *block,
                            dim3 *block_size, dim3 *grid_size, int *warp_size);

/* Only cudart 13 has these. */
__attribute__((weak)) cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub);
__attribute__((weak)) cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block,
                                                     void **values, size_t shared,
                                                     cudaStream_t stream);

static void register_kernel(const void *stub, const char *symbol)
{
    __cudaRegisterFunction((void **)program_image, stub, (char *)symbol, symbol, -1, NULL, NULL,
                           NULL, NULL, NULL);
}

__attribute__((constructor)) static void register_kernels(void)
{
    register_kernel(__device_stub_scale, SCALE_SYMBOL);
    register_kernel(__device_stub_blend, BLEND_SYMBOL);
}

static cudaError_t __cudaLaunchKernel_helper(const void *stub, dim3 grid, dim3 block, void **values,
                                             size_t shared, cudaStream_t stream)
{
    if (!__cudaLaunchKernel)
        return cudaLaunchKernel(stub, grid, block, values, shared, stream);
    cudaKernel_t kernel = NULL;
    __cudaGetKernel(&kernel, stub);
    return __cudaLaunchKernel(kernel, grid, block, values, shared, stream);
}

cudaError_t __device_stub_scale(cudaStream_t stream, float *values, int count)
{
    return __cudaLaunchKernel_helper(__device_stub_scale, (dim3){1, 1, 1}, (dim3){count, 1, 1},
                                     (void *[]){&values, &count}, 0, stream);
}

cudaError_t __device_stub_blend(cudaStream_t stream, float *out, blend_inputs inputs, void *other)
{
    return __cudaLaunchKernel_helper(__device_stub_blend, (dim3){4, 3, 2}, (dim3){32, 8, 1},
                                     (void *[]){&out, &inputs, &other}, 256, stream);
}
