/* A library that brings its own runtime, cudart 12. */
#include "program.h"

#include <cuda_runtime_api.h>

void fail_in_plugin(void)
{
    void *memory;
    CALL(cudaMalloc(&memory, (size_t)1 << 40));
    FACT("plugin's error", cudaGetLastError());
}
