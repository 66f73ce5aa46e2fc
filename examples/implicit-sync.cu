// Each job allocates scratch space and frees it, and cudaFree waits for the whole device.
// The fix allocates one scratch buffer per stream, outside the loop.
#include "kernels.cuh"

constexpr int STREAMS = 4, JOBS = 16;
constexpr size_t N = 4 * MIB;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    unsigned *kept[STREAMS];
    for (unsigned *&scratch : kept)
        scratch = fixed ? device_words(N) : nullptr;
    preload(advance);
    preload(twice);

    start_timer();
    for (int job = 0; job < JOBS; job++) {
        auto [stream, result] = lanes[job % STREAMS];
        unsigned *scratch = kept[job % STREAMS];
        if (!fixed)
            CHECK(cudaMalloc(&scratch, N * WORD));
        advance<<<BLOCKS, THREADS, 0, stream>>>(scratch, N, 0, 2000);
        twice<<<BLOCKS, THREADS, 0, stream>>>(result, scratch, N, 2000);
        if (!fixed)
            CHECK(cudaFree(scratch)); // cause: implicit-sync
    }
    stop_timer();

    expect_in_lanes(lanes, N - 1, 2 * N);
    return print_time();
}
