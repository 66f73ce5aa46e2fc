// A training loop reads its loss, then loads the next batch while the GPU has nothing to do.
// The fix loads that batch in another thread, during the step before it.
#include "kernels.cuh"

#include <thread>

constexpr int STEPS = 12;
constexpr size_t N = BLOCKS * THREADS;

static void load_batch(unsigned *batch, int step)
{
    host_work(2.5);
    for (size_t i = 0; i < N; i++)
        batch[i] = step;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned *batches[] = {host_words(N, PINNED), host_words(N, PINNED)};
    unsigned *loss = host_words(1, PINNED);
    unsigned *data = device_words(N);
    cudaStream_t stream = new_stream();
    preload(advance);
    load_batch(batches[0], 0);

    start_timer();
    for (int step = 0; step < STEPS; step++) {
        unsigned *batch = batches[step % 2], *next = batches[(step + 1) % 2];
        bool more = step + 1 < STEPS;
        CHECK(cudaMemcpyAsync(data, batch, N * WORD, UP, stream)); // cause: host-bound
        advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, 1, 3500);
        CHECK(cudaMemcpyAsync(loss, data, WORD, DOWN, stream));
        std::thread loader;
        if (more && fixed)
            loader = std::thread(load_batch, next, step + 1);
        CHECK(cudaStreamSynchronize(stream)); // cause: host-bound
        expect(*loss, step + 1);
        if (more && fixed)
            loader.join();
        else if (more)
            load_batch(next, step + 1);
    }
    stop_timer();
    return print_time();
}
