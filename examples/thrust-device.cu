// To make thrust::scatter asynchronous, a kernel calls it in a device-side stream. Current Thrust
// launches nothing from there: the calling thread does all the work, one element at a time.
// The fix calls it from the host, with par_nosync.
#include "kernels.cuh"

#include <thrust/execution_policy.h>
#include <thrust/scatter.h>

constexpr size_t N = 2 * MIB;

__global__ void make_reversal(unsigned *values, unsigned *map)
{
    size_t i = thread_index();
    values[i] = i;
    map[i] = N - 1 - i;
}

__global__ void scatter_on_device(unsigned *out, const unsigned *values, const unsigned *map)
{
    cudaStream_t stream;
    if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) != cudaSuccess)
        __trap();
    thrust::scatter(thrust::cuda::par.on(stream), values, values + N, map, out);
    cudaStreamDestroy(stream);
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    setenv("CUDA_MODULE_LOADING", "EAGER", 1); // Thrust's kernels have no names to preload by
    unsigned *values = device_words(N), *map = device_words(N), *out = device_words(N);
    cudaStream_t stream = new_stream();
    preload(make_reversal);
    preload(scatter_on_device);
    preload(advance);

    start_timer();
    make_reversal<<<N / THREADS, THREADS, 0, stream>>>(values, map);
    if (fixed)
        thrust::scatter(thrust::cuda::par_nosync.on(stream), values, values + N, map, out);
    else
        scatter_on_device<<<1, 1, 0, stream>>>(out, values, map); // cause: device-launch
    advance<<<BLOCKS, THREADS, 0, stream>>>(out, N, 1, 15000);
    stop_timer();

    expect(*fetch(out), N);
    return print_time();
}
