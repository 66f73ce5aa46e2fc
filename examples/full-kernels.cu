// Nothing to gain: independent kernels sit in one stream, but each fills the GPU.
// The "fixed" form gives them a stream each and is no faster.
#include "kernels.cuh"

constexpr int CHAINS = 4, PASSES = 3, WAVES = 8, ROUNDS = 10000;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned expected = hashed(0, PASSES * ROUNDS);
    int blocks = WAVES * resident_blocks(hash, THREADS);
    Lane lanes[CHAINS];
    make_lanes(lanes, size_t(blocks) * THREADS);
    preload(hash);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++)
        for (auto [stream, data] : lanes)
            hash<<<blocks, THREADS, 0, fixed ? stream : lanes[0].stream>>>(data, pass, ROUNDS);
    stop_timer();

    expect_in_lanes(lanes, 0, expected);
    return print_time();
}
