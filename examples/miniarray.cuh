// A small array library in the manner of ArrayFire, built as libminiarray.so.
#pragma once

#include <cuda_runtime.h>

namespace miniarray
{

struct Array {
    unsigned *data;
    size_t size;
    cudaStream_t stream;
};

// Arrays share the library's one private stream, unless they ask for their own.
cudaError_t create(Array *array, size_t size, bool own_stream);

// Returns when the data has arrived.
cudaError_t upload(const Array &array, const unsigned *values);

// Adds 1 to every word, slowly, and returns at once.
cudaError_t refine(const Array &array);

} // namespace miniarray
