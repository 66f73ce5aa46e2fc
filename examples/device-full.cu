// The streams are independent, but each kernel reserves all of the GPU's shared memory, so they
// cannot run together. The other form asks for none.
#include "kernels.cuh"

constexpr int STREAMS = 4, PASSES = 2;
constexpr size_t TILE_BYTES = 44 << 10;

int main(int argc, char **argv)
{
    size_t shared = is_fixed(argc, argv) ? 0 : TILE_BYTES;
    int blocks = resident_blocks(advance, 64, TILE_BYTES);
    size_t n = blocks * 64;
    Lane lanes[STREAMS];
    make_lanes(lanes, n);
    preload(advance);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++)
        for (auto [stream, data] : lanes)
            advance<<<blocks, 64, shared, stream>>>(data, n, pass, 6000); // cause: device-full
    stop_timer();

    expect_in_lanes(lanes, n - 1, n - 1 + PASSES);
    return print_time();
}
