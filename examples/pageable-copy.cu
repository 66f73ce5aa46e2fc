// An asynchronous download into pageable memory is not asynchronous: the call waits for its
// stream, so the next stream's kernel is launched late. The fix pins the destination.
#include "kernels.cuh"

constexpr int STREAMS = 6, FRAMES = 18;
constexpr size_t N = 4 * MIB;

__global__ void blur(unsigned *image, size_t n, int pass)
{
    advance_words(image, n, pass, 3500);
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned *frames = host_words(FRAMES * N, fixed ? PINNED : PAGEABLE);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    preload(blur);

    start_timer();
    for (int frame = 0; frame < FRAMES; frame++) {
        auto [stream, image] = lanes[frame % STREAMS];
        unsigned *out = frames + frame * N;
        blur<<<BLOCKS, THREADS, 0, stream>>>(image, N, frame / STREAMS);
        CHECK(cudaMemcpyAsync(out, image, N * WORD, DOWN, stream)); // cause: pageable-copy
    }
    stop_timer();

    for (int frame = 0; frame < FRAMES; frame++)
        expect(frames[frame * N + N - 1], N + frame / STREAMS);
    return print_time();
}
