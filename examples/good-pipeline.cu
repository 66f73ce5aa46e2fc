// Nothing to gain: three streams hide their pinned copies behind kernels that keep the GPU full.
// The "fixed" form has twice the streams and is no faster.
#include "kernels.cuh"

constexpr int CHUNKS = 12, ROUNDS = 20000;
constexpr size_t N = 4 * MIB;

int main(int argc, char **argv)
{
    int streams = is_fixed(argc, argv) ? 6 : 3;
    const unsigned *input = host_words(CHUNKS * N, PINNED);
    unsigned *output = host_words(CHUNKS * N, PINNED);
    Lane lanes[6];
    make_lanes(lanes, N);
    preload(hash);

    start_timer();
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        auto [stream, data] = lanes[chunk % streams];
        CHECK(cudaMemcpyAsync(data, input + chunk * N, N * WORD, UP, stream));
        hash<<<N / THREADS, THREADS, 0, stream>>>(data, 1, ROUNDS);
        CHECK(cudaMemcpyAsync(output + chunk * N, data, N * WORD, DOWN, stream));
    }
    stop_timer();

    for (size_t i = N - 1; i < CHUNKS * N; i += N)
        expect(output[i], hashed(i, ROUNDS));
    return print_time();
}
