// A kernel launches a child from the device. Profilers do not see the child, so the stream looks
// idle while it runs. The other form launches the child from the host: visible, but no faster.
#include "kernels.cuh"

constexpr int PASSES = 5, CHILD_MICROSECONDS = 5000;
constexpr size_t N = BLOCKS * THREADS;

__global__ void parent(unsigned *data, int pass)
{
    advance_words(data, N, pass, 1000);
    __syncthreads();
    if (threadIdx.x == 0)
        advance<<<BLOCKS, THREADS>>>(data, N, 1, CHILD_MICROSECONDS);
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned *data = device_words(N);
    cudaStream_t stream = new_stream();
    preload(parent);
    preload(advance);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++) {
        if (fixed) {
            advance<<<1, THREADS, 0, stream>>>(data, N, pass, 1000);
            advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, 1, CHILD_MICROSECONDS);
        } else {
            parent<<<1, THREADS, 0, stream>>>(data, pass); // cause: device-launch
        }
        advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, 1, 500);
    }
    stop_timer();

    expect(*fetch(data), 3 * PASSES);
    return print_time();
}
