// CUDA's less common calls, between kernels long enough to make a timeline worth replaying.
// test_features.py finds a call by its "mark" comment; stderr says which optional parts ran.
#include "../../examples/example.cuh"

#include <cuda.h>

constexpr size_t BYTES = 1 << 16, WORDS = BYTES / WORD;
constexpr size_t WIDTH = 256, PITCH = 512, ROWS = 8, SLICES = 4;
constexpr unsigned SPIN_US = 5000;

__device__ unsigned symbol[WORDS];

__device__ void spin(unsigned microseconds)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < microseconds * 1000ull);
}

__global__ void slow_bump(unsigned *data)
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    spin(SPIN_US);
    ++*data;
}

__global__ void dependent_bump(unsigned *data)
{
    spin(SPIN_US / 2);
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    ++*static_cast<volatile unsigned *>(data);
}

static void check_driver(CUresult result)
{
    expect(result, CUDA_SUCCESS);
}

static void allocate_in_order(cudaStream_t s, unsigned *host, unsigned *result)
{
    unsigned *pooled;
    CHECK(cudaMallocAsync(&pooled, BYTES, s)); // mark: pool-alloc
    CHECK(cudaMemcpyAsync(pooled, host, BYTES, UP, s));
    slow_bump<<<1, 1, 0, s>>>(pooled); // mark: pool-launch
    CHECK(cudaMemcpyAsync(result, pooled, WORD, DOWN, s));
    CHECK(cudaFreeAsync(pooled, s)); // mark: pool-free
}

static void copy_shapes(cudaStream_t s, unsigned *host, unsigned *a, unsigned *b, unsigned *result)
{
    constexpr size_t ALL_ROWS = ROWS * SLICES;
    CHECK(cudaMemcpy2DAsync(a, PITCH, host, WIDTH, WIDTH, ALL_ROWS, UP, s)); // mark: 2d
    slow_bump<<<1, 1, 0, s>>>(a);
    CHECK(cudaMemcpyToSymbolAsync(symbol, a, BYTES, 0, cudaMemcpyDefault, s));   // mark: to-symbol
    CHECK(cudaMemcpyFromSymbolAsync(b, symbol, BYTES, 0, cudaMemcpyDefault, s)); // mark: symbol
    slow_bump<<<1, 1, 0, s>>>(b);
    CHECK(cudaMemcpyPeerAsync(a, 0, b, 0, BYTES, s)); // mark: peer
    slow_bump<<<1, 1, 0, s>>>(a);

    cudaMemcpy3DParms box = {};
    box.srcPtr = make_cudaPitchedPtr(a, PITCH, WIDTH, ROWS);
    box.dstPtr = make_cudaPitchedPtr(result, WIDTH, WIDTH, ROWS);
    box.extent = make_cudaExtent(WIDTH, ROWS, SLICES);
    box.kind = DOWN;
    CHECK(cudaMemcpy3DAsync(&box, s)); // mark: 3d
}

// Uploads the first half of a and the first quarter of b.
static void copy_batch(cudaStream_t s, unsigned *host, unsigned *a, unsigned *b)
{
#if CUDART_VERSION >= 12080
    void *to[] = {a, b}, *from[] = {host, host + WORDS / 2};
    size_t sizes[] = {BYTES / 2, BYTES / 4}, first = 0;
    cudaMemcpyAttributes order = {};
    order.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
#if CUDART_VERSION >= 13000
#define BATCH_STREAM s
#else
#define BATCH_STREAM nullptr, s
#endif
    CHECK(cudaMemcpyBatchAsync(to, from, sizes, 2, &order, &first, 1, BATCH_STREAM)); // mark: batch
    fputs("ran: batch\n", stderr);
#else
    CHECK(cudaMemcpyAsync(a, host, BYTES / 2, UP, s));
    CHECK(cudaMemcpyAsync(b, host + WORDS / 2, BYTES / 4, UP, s));
#endif
}

// The write is issued first, so the wait ends even if the streams share a hardware queue.
static void hand_over(cudaStream_t from, cudaStream_t to, unsigned *data, unsigned *flag)
{
    CUdeviceptr address = reinterpret_cast<CUdeviceptr>(flag);
    slow_bump<<<1, 1, 0, from>>>(data);                                         // mark: producer
    check_driver(cuStreamWriteValue32(from, address, 1, 0));                    // mark: write
    check_driver(cuStreamWaitValue32(to, address, 1, CU_STREAM_WAIT_VALUE_EQ)); // mark: wait
    slow_bump<<<1, 1, 0, to>>>(data);                                           // mark: consumer
}

static void launch_dependent(cudaStream_t s, unsigned *data, bool programmatic)
{
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {dim3(1), dim3(1), 0, s, &early, programmatic ? 1u : 0u};
    slow_bump<<<1, 1, 0, s>>>(data);                          // mark: primary
    CHECK(cudaLaunchKernelEx(&config, dependent_bump, data)); // mark: dependent
    if (programmatic)
        fputs("ran: programmatic\n", stderr);
}

int main()
{
    unsigned *host = host_words(WORDS, PINNED), *box = host_words(WORDS, PINNED);
    unsigned *results = host_words(2, PINNED);
    unsigned *a = device_words(WORDS), *b = device_words(WORDS), *flag = device_words(1);
    cudaStream_t first = new_stream(cudaStreamNonBlocking);
    cudaStream_t second = new_stream(cudaStreamNonBlocking);
    cudaFuncAttributes compiled;
    void *symbol_address;
    CHECK(cudaFuncGetAttributes(&compiled, dependent_bump));
    CHECK(cudaGetSymbolAddress(&symbol_address, symbol));
    preload(slow_bump);

    allocate_in_order(first, host, &results[0]);
    CHECK(cudaMemsetAsync(flag, 0, WORD, first));
    CHECK(cudaStreamSynchronize(first));
    copy_shapes(first, host, a, b, box);
    copy_batch(first, host, a, b);
    hand_over(first, second, a, flag);
    launch_dependent(second, a, compiled.ptxVersion >= 90);
    CHECK(cudaMemcpyAsync(&results[1], a, WORD, DOWN, second));
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
    printf("results: %u %u %u\n", results[0], box[0], results[1]);
}
