// Records of uneven size go up, are encoded and come back, all through pageable memory. The copies
// take most of the time, and each holds the thread. The fix pins both arrays.
#include "kernels.cuh"

constexpr int STREAMS = 3, ROUNDS = 200;
constexpr size_t SIZES_MIB[] = {12, 5, 24, 8, 16, 6, 20, 10, 28, 7, 14, 18, 9, 22};
constexpr size_t LARGEST = 28 * MIB;

__global__ void encode(unsigned *record)
{
    size_t i = thread_index();
    record[i] = hashed(record[i], ROUNDS);
}

int main(int argc, char **argv)
{
    HostMemory memory = is_fixed(argc, argv) ? PINNED : PAGEABLE;
    size_t total = 0;
    for (size_t size : SIZES_MIB)
        total += size * MIB;
    const unsigned *plain = host_words(total, memory);
    unsigned *coded = host_words(total, memory);
    Lane lanes[STREAMS];
    make_lanes(lanes, LARGEST);
    preload(encode);

    start_timer();
    size_t at = 0, turn = 0;
    for (size_t size : SIZES_MIB) {
        auto [stream, data] = lanes[turn++ % STREAMS];
        size_t n = size * MIB;
        CHECK(cudaMemcpyAsync(data, plain + at, n * WORD, UP, stream)); // cause: pageable-copy
        encode<<<n / THREADS, THREADS, 0, stream>>>(data);
        CHECK(cudaMemcpyAsync(coded + at, data, n * WORD, DOWN, stream)); // cause: pageable-copy
        at += n;
    }
    stop_timer();

    for (size_t i = 0; i < total; i += 4099)
        expect(coded[i], hashed(i, ROUNDS));
    return print_time();
}
