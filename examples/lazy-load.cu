// Four different kernels go into each of four streams, all on one buffer. The first stream runs
// alone, since CUDA loads a kernel at its first launch and each load is a fence on the device.
// The fix loads them beforehand, as CUDA_MODULE_LOADING=EAGER or a warm-up would.
#include "kernels.cuh"

constexpr int STREAMS = 4, STAGES = 4;
constexpr size_t N = BLOCKS * THREADS;

template <int STAGE> __global__ void stage(unsigned *chunk)
{
    advance_words(chunk, N, STAGE, 5000);
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    setenv("CUDA_MODULE_LOADING", "LAZY", 1); // the default since CUDA 12.2
    unsigned *buffer = device_words(STREAMS * N);
    cudaStream_t streams[STREAMS];
    for (cudaStream_t &stream : streams)
        stream = new_stream();
    preload(stage<0>); // the first load has nothing to wait for, and brings in the module
    if (fixed) {
        preload(stage<1>);
        preload(stage<2>);
        preload(stage<3>);
    }

    start_timer();
    for (int s = 0; s < STREAMS; s++) {
        stage<0><<<BLOCKS, THREADS, 0, streams[s]>>>(buffer + s * N);
        stage<1><<<BLOCKS, THREADS, 0, streams[s]>>>(buffer + s * N); // cause: lazy-load
        stage<2><<<BLOCKS, THREADS, 0, streams[s]>>>(buffer + s * N); // cause: lazy-load
        stage<3><<<BLOCKS, THREADS, 0, streams[s]>>>(buffer + s * N); // cause: lazy-load
    }
    stop_timer();

    const unsigned *result = fetch(buffer, STREAMS * N);
    for (size_t i = 0; i < STREAMS * N; i++)
        expect(result[i], i % N + STAGES);
    return print_time();
}
