// Uses a little of everything that the tracer records. test_capture.py finds a call by its
// "mark" comment, and knows how many kernels and copies there are.
#include "../../examples/example.cuh"

constexpr int N = 1024;
constexpr size_t BYTES = N * WORD;
constexpr int EXIT_STATUS = 7;

struct Operands {
    int count;
    const unsigned *left;
    const unsigned *right;
};

__global__ void bump(unsigned *data)
{
    data[threadIdx.x]++;
}

__global__ void add(unsigned *sum, Operands operands)
{
    if (threadIdx.x < operands.count)
        sum[threadIdx.x] = operands.left[threadIdx.x] + operands.right[threadIdx.x];
}

static void count_call(void *calls)
{
    ++*static_cast<int *>(calls);
}

int main()
{
    unsigned *pageable = host_words(N, PAGEABLE);
    unsigned *pinned = host_words(N, PINNED);
    unsigned *registered = host_words(N, PAGEABLE);
    unsigned *a = device_words(N), *b = device_words(N), *c = device_words(N);
    unsigned *managed;
    CHECK(cudaHostRegister(registered, BYTES, cudaHostRegisterDefault));
    CHECK(cudaMallocManaged(&managed, BYTES));
    cudaStream_t blocking = new_stream(), detached = new_stream(cudaStreamNonBlocking), urgent;
    CHECK(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -1));
    cudaEvent_t event = new_event();

    CHECK(cudaMemcpy(a, pageable, BYTES, UP)); // mark: blocking-upload
    CHECK(cudaMemset(c, 0, BYTES));            // mark: memset
    bump<<<1, N>>>(a);                         // mark: default-launch
    CHECK(cudaDeviceSynchronize());
    bump<<<1, N, 0, cudaStreamLegacy>>>(a);    // mark: legacy-launch
    bump<<<1, N, 0, cudaStreamPerThread>>>(a); // mark: per-thread-launch
    CHECK(cudaStreamSynchronize(cudaStreamPerThread));

    CHECK(cudaMemcpyAsync(b, pinned, BYTES, UP, blocking)); // mark: pinned-upload
    bump<<<1, N, 0, blocking>>>(b);                         // mark: blocking-launch
    CHECK(cudaEventRecord(event, blocking));                // mark: record
    CHECK(cudaStreamWaitEvent(detached, event));            // mark: wait
    add<<<1, N, 0, detached>>>(c, Operands{N, a, b});       // mark: struct-launch
    CHECK(cudaMemcpyAsync(a, c, BYTES, cudaMemcpyDeviceToDevice, detached)); // mark: device-copy
    CHECK(cudaMemcpyAsync(registered, a, BYTES, DOWN, detached)); // mark: registered-download
    CHECK(cudaMemcpyAsync(pageable, c, BYTES, DOWN, detached));   // mark: pageable-download
    CHECK(cudaStreamSynchronize(detached));
    CHECK(cudaMemcpy(pinned, registered, BYTES, cudaMemcpyHostToHost)); // mark: host-copy

    int calls = 0;
    CHECK(cudaMemsetAsync(managed, 0, BYTES, urgent));
    bump<<<1, N, 0, urgent>>>(managed);                    // mark: managed-launch
    CHECK(cudaLaunchHostFunc(urgent, count_call, &calls)); // mark: host-function
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());

    printf("results: %u %u %u %u %d\n", pageable[N - 1], registered[N - 1], pinned[N - 1],
           managed[N - 1], calls);
    CHECK(cudaEventDestroy(event));
    CHECK(cudaStreamDestroy(urgent));
    CHECK(cudaHostUnregister(registered));
    CHECK(cudaFreeHost(pinned));
    CHECK(cudaFree(a)); // mark: free
    return EXIT_STATUS;
}
