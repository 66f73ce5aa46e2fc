// Worker threads have a stream each and share nothing, but every job ends with a cudaFree, which
// waits for the other workers' jobs too. The fix keeps one scratch buffer per worker.
#include "kernels.cuh"

#include <thread>

constexpr int WORKERS = 3, JOBS = 12;

struct Worker {
    int id, blocks;
    cudaStream_t stream;
    unsigned *kept, *answers;

    size_t words() const
    {
        return blocks * THREADS;
    }

    // Every third job is long, and the workers meet theirs at different times.
    int rounds(int job) const
    {
        return (job + id) % 3 ? 40000 + 5000 * job : 400000 + 60000 * id;
    }
};

static void work(Worker worker)
{
    for (int job = 0; job < JOBS; job++) {
        unsigned *scratch = worker.kept;
        if (!worker.kept)
            CHECK(cudaMalloc(&scratch, worker.words() * WORD));
        hash<<<worker.blocks, THREADS, 0, worker.stream>>>(scratch, 0, worker.rounds(job));
        CHECK(cudaMemcpyAsync(worker.answers + job, scratch + job, WORD, DOWN, worker.stream));
        if (!worker.kept)
            CHECK(cudaFree(scratch)); // cause: implicit-sync
    }
    CHECK(cudaStreamSynchronize(worker.stream));
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    Worker workers[WORKERS];
    for (int id = 0; id < WORKERS; id++) {
        Worker &worker = workers[id];
        worker = {id, 8 * (id + 1), new_stream(cudaStreamNonBlocking)};
        worker.kept = fixed ? device_words(worker.words()) : nullptr;
        worker.answers = host_words(JOBS, PINNED);
    }
    preload(hash);

    start_timer();
    std::thread threads[WORKERS];
    for (int id = 0; id < WORKERS; id++)
        threads[id] = std::thread(work, workers[id]);
    for (std::thread &thread : threads)
        thread.join();
    stop_timer();

    for (const Worker &worker : workers)
        for (int job = 0; job < JOBS; job++)
            expect(worker.answers[job], hashed(job, worker.rounds(job)));
    return print_time();
}
