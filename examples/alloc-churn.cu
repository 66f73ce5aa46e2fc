// Every step pins a new buffer for its result and releases it. The device is idle by then, so
// nothing is drained, but pinning is slow. The fix does it once.
#include "kernels.cuh"

constexpr int STEPS = 16;
constexpr size_t N = 4 * MIB;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned *data = device_words(N);
    unsigned *result = fixed ? host_words(N, PINNED) : nullptr;
    cudaStream_t stream = new_stream();
    preload(advance);

    start_timer();
    for (int step = 0; step < STEPS; step++) {
        if (!fixed)
            CHECK(cudaMallocHost(&result, N * WORD)); // cause: alloc-churn
        advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, step, 1500);
        CHECK(cudaMemcpyAsync(result, data, N * WORD, DOWN, stream));
        CHECK(cudaStreamSynchronize(stream));
        expect(result[N - 1], N + step);
        if (!fixed)
            CHECK(cudaFreeHost(result)); // cause: alloc-churn
    }
    stop_timer();
    return print_time();
}
