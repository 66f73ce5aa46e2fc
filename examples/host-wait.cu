// The program synchronises the device after every launch, to catch errors, so its streams take
// turns. The fix drops that wait: the one at the end reports the same errors.
#include "kernels.cuh"

constexpr int STREAMS = 4, PASSES = 4;
constexpr size_t N = MIB;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    preload(advance);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++) {
        for (auto [stream, data] : lanes) {
            advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, pass, 3500);
            if (!fixed)
                CHECK(cudaDeviceSynchronize()); // cause: host-wait
        }
    }
    stop_timer();

    expect_in_lanes(lanes, N - 1, N - 1 + PASSES);
    return print_time();
}
