// A large upload from pageable memory holds the thread while the driver stages it, at a fraction
// of the link's speed. The fix pins the source.
#include "kernels.cuh"

constexpr int STREAMS = 4, PASSES = 3;
constexpr size_t N = 32 * MIB;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    const unsigned *input = host_words(STREAMS * N, fixed ? PINNED : PAGEABLE);
    unsigned *device = device_words(STREAMS * N);
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &stream : streams)
        stream = new_stream(cudaStreamNonBlocking);
    preload(advance);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++) {
        for (int s = 0; s < STREAMS; s++) {
            const unsigned *in = input + s * N;
            unsigned *chunk = device + s * N;
            CHECK(cudaMemcpyAsync(chunk, in, N * WORD, UP, streams[s])); // cause: pageable-copy
            advance<<<BLOCKS, THREADS, 0, streams[s]>>>(chunk, N, 1, 4000);
        }
    }
    stop_timer();

    for (int s = 1; s <= STREAMS; s++)
        expect(*fetch(device + s * N - 1), s * N);
    return print_time();
}
