#include "miniarray.cuh"

#include "kernels.cuh"

namespace miniarray
{

static cudaStream_t private_stream;

__global__ void refine_kernel(unsigned *data, size_t n)
{
    advance_words(data, n, 1, 4000);
}

cudaError_t create(Array *array, size_t size, bool own_stream)
{
    if (!private_stream) {
        private_stream = new_stream();
        preload(refine_kernel);
    }
    *array = {nullptr, size, own_stream ? new_stream() : private_stream};
    return cudaMalloc(&array->data, size * WORD);
}

cudaError_t upload(const Array &array, const unsigned *values)
{
    cudaError_t error = cudaMemcpyAsync(array.data, values, array.size * WORD, UP, array.stream);
    return error ? error : cudaStreamSynchronize(array.stream);
}

cudaError_t refine(const Array &array)
{
    refine_kernel<<<BLOCKS, THREADS, 0, array.stream>>>(array.data, array.size);
    return cudaGetLastError();
}

} // namespace miniarray
