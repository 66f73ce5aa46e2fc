// Launches kernels and then ends in a chosen way, for test_endings.py. It counts its launches in a
// shared file, which outlives any ending.
#undef NDEBUG
#include "../../examples/example.cuh"

#include <assert.h>
#include <atomic>
#include <cuda.h>
#include <fcntl.h>
#include <signal.h>
#include <string>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <thread>
#include <unistd.h>

constexpr double LONGEST_RUN_MS = 30000;

struct Tally {
    std::atomic<long> begun, returned;
    std::atomic<long> returned_by_exit; // where threads go on launching
    std::atomic<long> stop;             // set by the test
};

static Tally *tally;
static long kernel_ns;

static __device__ long device_ns()
{
    long now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void spin(long nanoseconds)
{
    assert(nanoseconds >= 0);
    for (long end = device_ns() + nanoseconds; device_ns() < end;) {
    }
}

static cudaError_t launch(cudaStream_t stream, long nanoseconds = kernel_ns)
{
    tally->begun++;
    spin<<<1, 1, 0, stream>>>(nanoseconds);
    tally->returned++;
    return cudaGetLastError();
}

static void launch_for(cudaStream_t stream, double ms)
{
    for (double end = now_ms() + ms; now_ms() < end && !tally->stop;)
        CHECK(launch(stream));
}

static void launch_and_wait(cudaStream_t stream)
{
    for (int i = 0; i < 200; i++)
        CHECK(launch(stream));
    CHECK(cudaStreamSynchronize(stream));
}

// The pause makes it rare for CUDA's own exit handlers to pull the runtime from under a call.
static void launch_until_refused(cudaStream_t stream)
{
    while (launch(stream) == cudaSuccess)
        usleep(1000);
}

static void exit_with_busy_threads()
{
    for (int i = 0; i < 3; i++)
        std::thread(launch_until_refused, new_stream()).detach();
    usleep(200000);
    tally->returned_by_exit = tally->returned.load();
}

static void crash(bool by_abort)
{
    rlimit none = {0, 0};
    setrlimit(RLIMIT_CORE, &none);
    prctl(PR_SET_DUMPABLE, 0);
    if (by_abort)
        abort();
    *(volatile int *)mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 0;
}

static void retain_twice_and_release()
{
    CUcontext context;
    CUdeviceptr memory;
    expect(cuInit(0), 0);
    expect(cuDevicePrimaryCtxRetain(&context, 0), 0);
    expect(cuDevicePrimaryCtxRetain(&context, 0), 0);
    expect(cuCtxSetCurrent(context), 0);
    expect(cuDevicePrimaryCtxRelease(0), 0);
    expect(cuMemAlloc(&memory, 64), 0);
    expect(cuCtxSetCurrent(nullptr), 0);
    expect(cuDevicePrimaryCtxRelease(0), 0);
}

static void make_rare_calls(cudaStream_t stream)
{
    cudaEvent_t events[2];
    float ms;
    for (cudaEvent_t &event : events) {
        CHECK(cudaEventCreate(&event));
        CHECK(cudaEventRecord(event, stream));
    }
    launch_and_wait(stream);
    CHECK(cudaEventElapsedTime(&ms, events[0], events[1]));
    cudaStreamAttrValue value = {};
    value.priority = -1;
    CHECK(cudaStreamSetAttribute(stream, cudaLaunchAttributePriority, &value));
}

int main(int argc, char **argv)
{
    int file = argc == 4 ? open(argv[1], O_RDWR) : -1;
    tally = (Tally *)mmap(nullptr, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (tally == MAP_FAILED) {
        fprintf(stderr, "usage: %s TALLY_FILE ENDING KERNEL_US\n", argv[0]);
        return 2;
    }
    std::string ending = argv[2];
    kernel_ns = 1000 * atol(argv[3]);
    signal(SIGINT, SIG_DFL); // a background job inherits it ignored
    if (ending == "release")
        retain_twice_and_release();
    cudaStream_t stream = new_stream();

    if (ending == "steady") {
        launch_for(stream, LONGEST_RUN_MS);
        CHECK(cudaStreamSynchronize(stream));
        return 0;
    }
    launch_and_wait(stream);
    if (ending == "segfault" || ending == "abort") {
        launch_for(stream, 200);
        crash(ending == "abort");
    } else if (ending == "_exit") {
        _exit(3);
    } else if (ending == "reset") {
        CHECK(cudaDeviceReset());
        launch_and_wait(new_stream());
    } else if (ending == "assert") {
        launch(stream, -1);
        expect(cudaStreamSynchronize(stream), cudaErrorAssert);
    } else if (ending == "busy") {
        exit_with_busy_threads();
    } else if (ending == "rare-calls") {
        make_rare_calls(stream);
    }
}
