// Twenty-four streams share eight hardware queues, and a queue is served in order, so a stream
// waits behind another that it has nothing to do with. The fix asks for 32 queues.
#include "kernels.cuh"

constexpr int STREAMS = 24, PASSES = 4;
constexpr size_t N = THREADS;

int main(int argc, char **argv)
{
    if (is_fixed(argc, argv))
        setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1);
    else
        unsetenv("CUDA_DEVICE_MAX_CONNECTIONS");
    unsigned *data = device_words(STREAMS * N);
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &stream : streams)
        stream = new_stream();
    preload(advance);

    start_timer();
    for (int s = 0; s < STREAMS; s++) {
        unsigned *chunk = data + s * N;
        for (int pass = 0; pass < PASSES; pass++)
            advance<<<1, THREADS, 0, streams[s]>>>(chunk, N, pass, 4000); // cause: queue-aliasing
    }
    stop_timer();

    const unsigned *result = fetch(data, STREAMS * N);
    for (size_t i = 0; i < STREAMS * N; i++)
        expect(result[i], i % N + PASSES);
    return print_time();
}
