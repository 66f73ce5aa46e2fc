// CUDA_LAUNCH_BLOCKING, left over from debugging, makes every launch wait for its kernel.
// The fix unsets it.
#include "kernels.cuh"

constexpr int STREAMS = 4, PASSES = 4, ROUNDS = 500000;
constexpr size_t N = 8 * 128;

int main(int argc, char **argv)
{
    if (is_fixed(argc, argv))
        unsetenv("CUDA_LAUNCH_BLOCKING");
    else
        setenv("CUDA_LAUNCH_BLOCKING", "1", 1);
    unsigned expected = hashed(0, PASSES * ROUNDS);
    unsigned *data = device_words(STREAMS * N);
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &stream : streams)
        stream = new_stream();
    preload(hash);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++)
        for (int s = 0; s < STREAMS; s++)
            hash<<<8, 128, 0, streams[s]>>>(data + s * N, pass, ROUNDS); // cause: launch-blocking
    stop_timer();

    const unsigned *result = fetch(data, STREAMS * N);
    for (int s = 0; s < STREAMS; s++)
        expect(result[s * N], expected);
    return print_time();
}
