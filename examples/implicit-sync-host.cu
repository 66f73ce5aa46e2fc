// Each job pins its input for the upload and unpins it again, and cudaHostUnregister waits for
// the whole device. The fix pins each buffer once, outside the loop.
#include "kernels.cuh"

constexpr int STREAMS = 4, JOBS = 16;
constexpr size_t N = MIB / 4;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    unsigned *inputs[STREAMS];
    for (unsigned *&input : inputs) {
        input = host_words(N, PAGEABLE);
        if (fixed)
            CHECK(cudaHostRegister(input, N * WORD, cudaHostRegisterDefault));
    }
    preload(advance);

    start_timer();
    for (int job = 0; job < JOBS; job++) {
        auto [stream, data] = lanes[job % STREAMS];
        unsigned *input = inputs[job % STREAMS];
        if (!fixed)
            CHECK(cudaHostRegister(input, N * WORD, cudaHostRegisterDefault));
        CHECK(cudaMemcpyAsync(data, input, N * WORD, UP, stream));
        advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, 1, 4000);
        if (!fixed)
            CHECK(cudaHostUnregister(input)); // cause: implicit-sync
    }
    stop_timer();

    expect_in_lanes(lanes, N - 1, N);
    return print_time();
}
