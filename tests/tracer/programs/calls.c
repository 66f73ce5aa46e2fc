/* Scenarios about what a call's row holds. */
#include "scenarios.h"

#include <pthread.h>
#include <stdlib.h>

#define UP cudaMemcpyHostToDevice
#define DOWN cudaMemcpyDeviceToHost

enum { BYTES = 4096 };

static char *device, *pinned;
static char pageable[BYTES];
static cudaStream_t stream;

static void set_up(void)
{
    NAMED("device", cudaMalloc((void **)&device, BYTES));
    NAMED("host", cudaMallocHost((void **)&pinned, BYTES));
    NAMED("stream", cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    FACT("device", device);
    FACT("pinned", pinned);
    FACT("pageable", pageable);
}

static void state_argument(void *data)
{
    FACT("host function's argument", data);
}

static void pipeline(void)
{
    set_up();
    NAMED("upload", cudaMemcpyAsync(device + 64, pinned + 32, 1000, UP, stream));
    LAUNCH("first launch", scale, stream, (float *)device, 128);
    LAUNCH("second launch", scale, stream, (float *)device, 128);
    NAMED("memset", cudaMemsetAsync(device + 8, 0, 200, stream));
    NAMED("rows", cudaMemcpy2DAsync(device, 256, pinned, 128, 100, 5, UP, stream));
    NAMED("download", cudaMemcpyAsync(pinned, device, 500, DOWN, stream));
    NAMED("host function", cudaLaunchHostFunc(stream, state_argument, device));
    NAMED("busy", cudaStreamQuery(stream));
    CALL(cudaStreamSynchronize(stream));
    CALL(cudaDeviceSynchronize());
    CALL(cudaStreamDestroy(stream));
    CALL(cudaFreeHost(pinned));
    NAMED("free", cudaFree(device));
}

static void failures(void)
{
    void *huge = NULL;
    cudaStream_t never = NULL;
    set_up();
    NAMED("huge", cudaMalloc(&huge, (size_t)1 << 40));
    CALL(cudaStreamCreateWithFlags(&never, 77));
    CALL(cudaMemcpyAsync(NULL, NULL, 8, UP, stream));
    CALL(cudaMemcpyAsync(device, pinned, 2 * (size_t)BYTES, UP, stream));
    LAUNCH("", scale, stream, (float *)device, 5000);
    CALL(cudaLaunchKernel(NULL, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, stream));
    CALL(cudaEventRecord(NULL, stream));
    CALL(cudaFree(device + 1));
    CALL(cudaStreamDestroy(stream));
    CALL(cudaStreamSynchronize(stream));
    FACT("last error", cudaGetLastError());
}

static void streams(void)
{
    cudaStream_t blocking, urgent, reused;
    set_up();
    CALL(cudaStreamCreate(&blocking));
    CALL(cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -2));
    NAMED("zero", cudaMemsetAsync(device, 0, 8, 0));
    NAMED("legacy", cudaMemsetAsync(device, 0, 8, cudaStreamLegacy));
    NAMED("per-thread", cudaMemsetAsync(device, 0, 8, cudaStreamPerThread));
    NAMED("blocking", cudaMemsetAsync(device, 0, 8, blocking));
    NAMED("non-blocking", cudaMemsetAsync(device, 0, 8, stream));
    NAMED("urgent", cudaMemsetAsync(device, 0, 8, urgent));
    NAMED("destroy", cudaStreamDestroy(blocking));
    NAMED("create again", cudaStreamCreateWithFlags(&reused, cudaStreamNonBlocking));
    NAMED("reused", cudaMemsetAsync(device, 0, 8, reused));
    FACT("same handle", reused == blocking);
}

static void threads(void)
{
    pthread_t workers[3];
    set_up();
    for (int i = 0; i < 3; i++)
        if (pthread_create(&workers[i], NULL, use_per_thread_stream, device))
            abort();
    for (int i = 0; i < 3; i++)
        pthread_join(workers[i], NULL);
}

static void events(void)
{
    cudaEvent_t event, reused;
    set_up();
    NAMED("first", cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    NAMED("first", cudaEventRecord(event, stream));
    NAMED("first", cudaStreamWaitEvent(0, event, 0));
    NAMED("first", cudaEventQuery(event));
    NAMED("first", cudaEventSynchronize(event));
    NAMED("first", cudaEventDestroy(event));
    NAMED("second", cudaEventCreate(&reused));
    NAMED("second", cudaEventRecord(reused, stream));
    FACT("same handle", reused == event);
}

static void pinning(void)
{
    char on_stack[64];
    char *heap = malloc(BYTES), *managed;
    set_up();
    CALL(cudaMallocManaged((void **)&managed, BYTES, cudaMemAttachGlobal));
    NAMED("pageable", cudaMemcpyAsync(pageable, device, 64, DOWN, stream));
    NAMED("pageable", cudaMemcpyAsync(on_stack, device, 64, cudaMemcpyDefault, stream));
    NAMED("pageable", cudaMemcpyAsync(heap, device, 64, DOWN, stream));
    NAMED("pinned", cudaMemcpyAsync(pinned + 100, device, 64, DOWN, stream));
    NAMED("managed", cudaMemcpyAsync(managed, device, 64, cudaMemcpyDefault, stream));
    CALL(cudaHostRegister(heap, BYTES, cudaHostRegisterDefault));
    NAMED("registered", cudaMemcpyAsync(heap + 100, device, 64, DOWN, stream));
    CALL(cudaHostUnregister(heap));
    NAMED("pageable", cudaMemcpyAsync(heap, device, 64, DOWN, stream));
    free(heap);
}

/* A call's label is its hazard. */
static void hazards(void)
{
    cudaEvent_t event;
    void *pooled;
    set_up();
    CALL(cudaEventCreate(&event));
    NAMED("blocking-copy", cudaMemcpy(device, pinned, 64, UP));
    NAMED("blocking-copy", cudaMemcpy(pageable, device, 64, DOWN));
    NAMED("pageable-copy", cudaMemcpyAsync(device, pageable, 64, UP, stream));
    NAMED("default-stream", cudaMemcpy(device, device + 64, 64, cudaMemcpyDeviceToDevice));
    NAMED("default-stream", cudaMemcpyAsync(device, pinned, 64, UP, 0));
    NAMED("default-stream", cudaMemset(device, 0, 64));
    NAMED("default-stream", cudaEventRecord(event, 0));
    LAUNCH("default-stream", scale, 0, (float *)device, 1);
    LAUNCH("harmless", scale, stream, (float *)device, 1);
    NAMED("harmless", cudaMemcpyAsync(device, pinned, 64, UP, stream));
    NAMED("harmless", cudaMemsetAsync(device, 0, 64, cudaStreamPerThread));
    NAMED("harmless", cudaStreamQuery(0));
    NAMED("harmless", cudaFree(NULL));
    NAMED("harmless", cudaMallocAsync(&pooled, 64, stream));
    NAMED("harmless", cudaFreeAsync(pooled, stream));
    NAMED("harmless", cudaHostRegister(pageable, BYTES, cudaHostRegisterDefault));
    NAMED("implicit-sync", cudaHostUnregister(pageable));
    NAMED("implicit-sync", cudaFreeHost(pinned));
    NAMED("implicit-sync", cudaFree(device));
}

static void capture(void)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStream_t other;
    set_up();
    CALL(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    CALL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    NAMED("captured", cudaMemcpyAsync(device, pinned, 64, UP, stream));
    LAUNCH("captured", scale, stream, (float *)device, 1);
    LAUNCH("run", scale, other, (float *)device, 1);
    CALL(cudaStreamEndCapture(stream, &graph));
    LAUNCH("run", scale, stream, (float *)device, 1);
    CALL(cudaGraphInstantiate(&executable, graph, 0));
    NAMED("graph", cudaGraphLaunch(executable, stream));
}

static void arguments(void)
{
    float *left, *again;
    set_up();
    NAMED("left", cudaMalloc((void **)&left, BYTES));
    FACT("left", left);
    blend_inputs inputs = {7, left + 10, 0.5, (float *)pinned};
    LAUNCH("blend", blend, stream, (float *)device, inputs, pageable);
    NAMED("free", cudaFree(left));
    LAUNCH("dangling", scale, stream, left, 1);
    NAMED("again", cudaMalloc((void **)&again, BYTES));
    LAUNCH("reused", scale, stream, again, 1);
    FACT("same address", again == left);
}

static inline __attribute__((always_inline)) void inlined_clear(void)
{
    NAMED("inlined", cudaMemsetAsync(device, 0, 8, stream));
}

static __attribute__((noinline)) void outer_clear(void)
{
    inlined_clear(), FACT("inlined at", __LINE__);
}

static void stacks(void)
{
    set_up();
    outer_clear(), FACT("called at", __LINE__);
}

static void two_sites(void)
{
    set_up();
    for (int i = 0; i < 50; i++) {
        NAMED("upload", cudaMemcpyAsync(device, pageable, 64, UP, stream));
        NAMED("download", cudaMemcpyAsync(pageable, device, 64, DOWN, stream));
    }
}

static void pageable_then_pause(void)
{
    two_sites();
    wait_for_test(NULL);
}

static void deep_queue(void)
{
    set_up();
    for (int i = 0; i < 1000; i++)
        LAUNCH("launch", scale, stream, (float *)device, 1);
}

static void two_devices(void)
{
    set_up();
    NAMED("first", cudaMemset(device, 0, 8));
    cudaSetDevice(1);
    NAMED("second", cudaMemset(device, 0, 8));
}

const scenario call_scenarios[] = {{"pipeline", pipeline},
                                   {"failures", failures},
                                   {"streams", streams},
                                   {"threads", threads},
                                   {"events", events},
                                   {"pinning", pinning},
                                   {"hazards", hazards},
                                   {"capture", capture},
                                   {"arguments", arguments},
                                   {"stacks", stacks},
                                   {"two-sites", two_sites},
                                   {"deep-queue", deep_queue},
                                   {"two-devices", two_devices},
                                   {"pageable-then-pause", pageable_then_pause},
                                   {0}};
