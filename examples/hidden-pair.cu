// Two causes in one loop: a download into pageable memory and a cudaFree. Either alone makes the
// streams take turns, so fixing one gains little. The fixed form has both fixes.
#include "kernels.cuh"

constexpr int STREAMS = 4, JOBS = 12;
constexpr size_t N = MIB / 4;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned *results = host_words(JOBS * N, fixed ? PINNED : PAGEABLE);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    preload(advance);

    start_timer();
    for (int job = 0; job < JOBS; job++) {
        auto [stream, scratch] = lanes[job % STREAMS];
        unsigned *out = results + job * N;
        if (!fixed)
            CHECK(cudaMalloc(&scratch, N * WORD));
        advance<<<BLOCKS, THREADS, 0, stream>>>(scratch, N, 0, 5000);
        CHECK(cudaMemcpyAsync(out, scratch, N * WORD, DOWN, stream)); // cause: pageable-copy
        if (!fixed)
            CHECK(cudaFree(scratch)); // cause: implicit-sync
    }
    stop_timer();

    for (size_t i = 0; i < JOBS * N; i++)
        expect(results[i], i % N + 1);
    return print_time();
}
