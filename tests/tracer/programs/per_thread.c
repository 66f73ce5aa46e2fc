#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1

#include "scenarios.h"

void *use_per_thread_stream(void *device)
{
    char host[16] = {0};
    int count = 1;
    void *values[] = {&device, &count};
    dim3 one = {1, 1, 1};
    NAMED("per-thread", cudaMemsetAsync(device, 0, 16, 0));
    NAMED("per-thread", cudaLaunchKernel(__device_stub_scale, one, one, values, 0, 0));
    NAMED("per-thread", cudaMemcpy(host, device, 16, cudaMemcpyDeviceToHost));
    NAMED("per-thread", cudaStreamSynchronize(0));
    NAMED("legacy", cudaMemsetAsync(device, 0, 16, cudaStreamLegacy));
    return NULL;
}
