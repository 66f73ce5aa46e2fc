// cudaMemcpy waits for every blocking stream, so each job starts only when the one before it has
// ended. The fix copies asynchronously, from pinned memory, in the stream that needs the data.
#include "kernels.cuh"

constexpr int STREAMS = 4, JOBS = 16;
constexpr size_t N = MIB / 4;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    const unsigned *input = host_words(JOBS * N, fixed ? PINNED : PAGEABLE);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    preload(advance);

    start_timer();
    for (int job = 0; job < JOBS; job++) {
        auto [stream, data] = lanes[job % STREAMS];
        if (fixed)
            CHECK(cudaMemcpyAsync(data, input + job * N, N * WORD, UP, stream));
        else
            CHECK(cudaMemcpy(data, input + job * N, N * WORD, UP)); // cause: blocking-copy
        advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, 1, 4000);
    }
    stop_timer();

    for (int job = JOBS - STREAMS; job < JOBS; job++)
        expect(*fetch(lanes[job % STREAMS].data), job * N + 1);
    return print_time();
}
