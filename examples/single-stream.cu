// Four chains of small kernels work on separate buffers, but in one stream, whose kernels never
// overlap. The fix gives each chain a stream.
#include "kernels.cuh"

constexpr int CHAINS = 4, PASSES = 4, ROUNDS = 500000;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned expected = hashed(0, PASSES * ROUNDS);
    Lane lanes[CHAINS];
    make_lanes(lanes, 8 * 128);
    preload(hash);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++) {
        for (Lane &lane : lanes) {
            cudaStream_t stream = fixed ? lane.stream : lanes[0].stream;
            hash<<<8, 128, 0, stream>>>(lane.data, pass, ROUNDS); // cause: single-stream
        }
    }
    stop_timer();

    expect_in_lanes(lanes, 0, expected);
    return print_time();
}
