// Even an event is a fence when it is recorded in the legacy default stream, which is where
// cudaEventRecord puts it unless told otherwise. The fix records it in the stream that it marks.
#include "kernels.cuh"

constexpr int STREAMS = 4, PASSES = 4, ROUNDS = 500000;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned expected = hashed(0, PASSES * ROUNDS);
    Lane lanes[STREAMS];
    make_lanes(lanes, 8 * 128);
    cudaEvent_t progress[STREAMS];
    for (cudaEvent_t &event : progress)
        event = new_event();
    preload(hash);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++) {
        for (int s = 0; s < STREAMS; s++) {
            auto [stream, data] = lanes[s];
            hash<<<8, 128, 0, stream>>>(data, pass, ROUNDS);
            CHECK(cudaEventRecord(progress[s], fixed ? stream : 0)); // cause: default-stream
        }
    }
    stop_timer();

    expect_in_lanes(lanes, 0, expected);
    return print_time();
}
