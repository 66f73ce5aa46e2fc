// One short kernel is launched in the legacy default stream, which is a fence for every blocking
// stream. The fix launches it in the stream that uses its buffer.
#include "kernels.cuh"

constexpr int STREAMS = 4, PASSES = 4;
constexpr size_t N = BLOCKS * THREADS;

__global__ void clear(unsigned *data)
{
    data[thread_index()] = 0;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    preload(clear);
    preload(advance);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++) {
        for (auto [stream, data] : lanes) {
            clear<<<BLOCKS, THREADS, 0, fixed ? stream : 0>>>(data); // cause: default-stream
            advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, 1, 4000);
        }
    }
    stop_timer();

    expect_in_lanes(lanes, N - 1, 1);
    return print_time();
}
