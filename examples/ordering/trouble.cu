// Calls that hang or fail: `trouble CASE`. A hang ends by itself after ten seconds.
#include "cases.cuh"

#include <thread>

__global__ void in_other_module(unsigned *word);

// Stands for a kernel that waits for something which the host would do next.
__global__ void spin()
{
    spin_until(device_ns() + 10000000000ull);
}

__global__ void not_yet_loaded(unsigned *word)
{
    *word = 1;
}

static void announce()
{
    CHECK(cudaGetLastError());
    puts("spinning");
    fflush(stdout);
}

static void stuck_free()
{
    unsigned *unrelated = device_words(N);
    spin<<<1, 1, 0, a>>>(); // other: the spinning kernel
    announce();
    CHECK(cudaFree(unrelated)); // cause: stuck
}

// The driver decides whether a load holds the launch itself, or only the work in its stream.
static void stuck_kernel_load()
{
    spin<<<1, 1, 0, a>>>(); // other: the spinning kernel
    announce();
    not_yet_loaded<<<1, 1, 0, b>>>(result); // cause: stuck
    CHECK(cudaStreamSynchronize(b));        // cause: stuck
}

static void stuck_module_load()
{
    spin<<<1, 1, 0, a>>>(); // other: the spinning kernel
    announce();
    in_other_module<<<1, 1, 0, b>>>(result); // cause: stuck
    CHECK(cudaStreamSynchronize(b));         // cause: stuck
}

static void stuck_thread()
{
    spin<<<1, 1, 0, a>>>(); // other: the spinning kernel
    announce();
    std::thread waiter([] {
        CHECK(cudaStreamSynchronize(a)); // cause: stuck
    });
    waiter.join();
}

static void failed_calls()
{
    void *block;
    for (int attempt = 0; attempt < 3; attempt++) {
        cudaError_t error = cudaMalloc(&block, size_t(1) << 50); // fails: cudaMalloc
        expect(error, cudaErrorMemoryAllocation);
    }
    cudaError_t error = cudaMemcpyAsync(nullptr, input, BYTES, UP, a); // fails: cudaMemcpyAsync
    expect(error, cudaErrorInvalidValue);
    cudaGetLastError();
    advance<<<BLOCKS, THREADS, 0, a>>>(result, N, 0, QUICK);
    expect(word_at(result, 0), 1);
}

static const Case<void()> CASES[] = {
    {"stuck-free", stuck_free},
    {"stuck-kernel-load", stuck_kernel_load},
    {"stuck-module-load", stuck_module_load},
    {"stuck-thread", stuck_thread},
    {"failed-calls", failed_calls},
};

int main(int argc, char **argv)
{
    auto run = choose(CASES, argc == 2 ? argv[1] : "");
    setenv("CUDA_MODULE_LOADING", "LAZY", 1);
    set_up();
    preload(spin);
    run();
    finish();
    return 0;
}
