// A stream's queue holds about a thousand launches. Beyond that each launch waits for room, so
// the thread gets to the second stream late. The fix makes the queue four times as deep.
#include "kernels.cuh"

constexpr int STEPS = 2500;
constexpr size_t N = THREADS;

int main(int argc, char **argv)
{
    if (is_fixed(argc, argv))
        setenv("CUDA_SCALE_LAUNCH_QUEUES", "4x", 1);
    else
        unsetenv("CUDA_SCALE_LAUNCH_QUEUES");
    Lane lanes[2];
    make_lanes(lanes, N);
    auto [many, one] = lanes;
    preload(advance);

    start_timer();
    for (int step = 0; step < STEPS; step++)
        advance<<<1, THREADS, 0, many.stream>>>(many.data, N, step, 20); // cause: queue-full
    advance<<<1, THREADS, 0, one.stream>>>(one.data, N, 0, 40000);
    stop_timer();

    expect(*fetch(many.data), STEPS);
    expect(*fetch(one.data), 1);
    return print_time();
}
