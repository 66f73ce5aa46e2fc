// A stream-ordered pool gives its free memory back at every sync, so each request maps its
// workspace anew. The fix raises the pool's release threshold, and the memory is mapped once.
#include "kernels.cuh"

#include <stdint.h>

constexpr int REQUESTS = 16, ROUNDS = 120;
constexpr size_t SIZES_MIB[] = {256, 96, 384, 160, 320};
constexpr size_t LARGEST = 384 * MIB;

__global__ void pick(unsigned *answer, const unsigned *workspace, size_t n)
{
    *answer = workspace[1] ^ workspace[n - 1];
}

static void keep_pool_memory()
{
    cudaMemPool_t pool;
    uint64_t threshold = UINT64_MAX;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

// A pool's first allocation also sets the pool up.
static void warm_pool(cudaStream_t stream)
{
    void *block;
    CHECK(cudaMallocAsync(&block, LARGEST * WORD, stream));
    CHECK(cudaFreeAsync(block, stream));
    CHECK(cudaStreamSynchronize(stream));
}

int main(int argc, char **argv)
{
    if (is_fixed(argc, argv))
        keep_pool_memory();
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    unsigned *answer = device_words(1), *reply = host_words(1, PINNED);
    preload(hash);
    preload(pick);
    warm_pool(stream);

    start_timer();
    for (int request = 0; request < REQUESTS; request++) {
        size_t n = SIZES_MIB[request % (sizeof SIZES_MIB / sizeof *SIZES_MIB)] * MIB;
        unsigned *workspace;
        CHECK(cudaMallocAsync(&workspace, n * WORD, stream)); // cause: alloc-churn
        hash<<<n / THREADS, THREADS, 0, stream>>>(workspace, 0, ROUNDS);
        pick<<<1, 1, 0, stream>>>(answer, workspace, n);
        CHECK(cudaFreeAsync(workspace, stream)); // cause: alloc-churn
        CHECK(cudaMemcpyAsync(reply, answer, WORD, DOWN, stream));
        CHECK(cudaStreamSynchronize(stream));
        expect(*reply, hashed(1, ROUNDS) ^ hashed(n - 1, ROUNDS));
    }
    stop_timer();
    return print_time();
}
