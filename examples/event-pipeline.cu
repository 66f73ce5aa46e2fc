// Ten streams share two pairs of buffers: stream n's upload must follow stream n-2's kernel, and
// its kernel must follow stream n-2's download. cudaEventSynchronize gives that order by halting
// the host, so one slow chunk also holds up the chunks that use the other pair.
// The fix is cudaStreamWaitEvent, which halts only the stream.
#include "kernels.cuh"

constexpr int STREAMS = 10;
constexpr size_t N = 2 * MIB;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1); // a hardware queue for every stream
    const unsigned *input = host_words(STREAMS * N, PINNED);
    unsigned *output = host_words(STREAMS * N, PINNED);
    unsigned *in[] = {device_words(N), device_words(N)};
    unsigned *out[] = {device_words(N), device_words(N)};
    cudaStream_t streams[STREAMS];
    cudaEvent_t computed[STREAMS], downloaded[STREAMS];
    for (int n = 0; n < STREAMS; n++) {
        streams[n] = new_stream();
        computed[n] = new_event();
        downloaded[n] = new_event();
    }
    preload(twice);

    start_timer();
    for (int n = 0; n < STREAMS; n++) {
        cudaStream_t stream = streams[n];
        if (n >= 2 && fixed)
            CHECK(cudaStreamWaitEvent(stream, computed[n - 2]));
        else if (n >= 2)
            CHECK(cudaEventSynchronize(computed[n - 2])); // cause: host-wait
        CHECK(cudaMemcpyAsync(in[n % 2], input + n * N, N * WORD, UP, stream));

        if (n >= 2 && fixed)
            CHECK(cudaStreamWaitEvent(stream, downloaded[n - 2]));
        else if (n >= 2)
            CHECK(cudaEventSynchronize(downloaded[n - 2])); // cause: host-wait
        int microseconds = n % 3 == 0 ? 10000 : 1000;
        twice<<<BLOCKS, THREADS, 0, stream>>>(out[n % 2], in[n % 2], N, microseconds);
        CHECK(cudaEventRecord(computed[n], stream));

        CHECK(cudaMemcpyAsync(output + n * N, out[n % 2], N * WORD, DOWN, stream));
        CHECK(cudaEventRecord(downloaded[n], stream));
    }
    stop_timer();

    for (size_t i = 0; i < STREAMS * N; i++)
        expect(output[i], 2 * i);
    return print_time();
}
