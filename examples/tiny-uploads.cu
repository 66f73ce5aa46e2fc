// Nothing to gain: the uploads are from pageable memory, but so small that the driver takes a
// copy and returns at once. The "fixed" form pins them and is no faster.
#include "kernels.cuh"

constexpr int STREAMS = 4, JOBS = 24;
constexpr size_t N = 64;

int main(int argc, char **argv)
{
    const unsigned *parameters = host_words(JOBS * N, is_fixed(argc, argv) ? PINNED : PAGEABLE);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    preload(advance);

    start_timer();
    for (int job = 0; job < JOBS; job++) {
        auto [stream, data] = lanes[job % STREAMS];
        CHECK(cudaMemcpyAsync(data, parameters + job * N, N * WORD, UP, stream));
        advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, 1, 5000);
    }
    stop_timer();

    for (int job = JOBS - STREAMS; job < JOBS; job++)
        expect(*fetch(lanes[job % STREAMS].data), job * N + 1);
    return print_time();
}
