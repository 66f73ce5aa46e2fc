/* Scenarios for narrowing the recording. A kernel's block size tells when it was launched. */
#include "scenarios.h"
#include "standin/standin.h"

#include <stdlib.h>

static cudaStream_t stream;
static cudaEvent_t event;
static cudaGraphExec_t graph;
static float *device;

static void set_up(void)
{
    cudaGraph_t captured;
    NAMED("kept", cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    NAMED("kept", cudaEventCreate(&event));
    NAMED("kept", cudaMalloc((void **)&device, 64));
    NAMED("kept", cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    LAUNCH("kept", scale, stream, device, 100);
    NAMED("kept", cudaStreamEndCapture(stream, &captured));
    NAMED("kept", cudaGraphInstantiate(&graph, captured, 0));
}

static void work(const char *label, int block)
{
    static char pageable[64];
    LAUNCH(label, scale, stream, device, block);
    if (block == 1)
        NAMED(label, cudaMemcpyAsync(pageable, device, 64, cudaMemcpyDeviceToHost, stream));
    NAMED(label, cudaGraphLaunch(graph, stream));
    NAMED(label, cudaEventRecord(event, stream));
    NAMED(label, cudaStreamSynchronize(stream));
}

/* With an argument, through the driver's API. */
static void steer(bool starts)
{
    if (*scenario_argument && starts)
        NAMED("kept", cuProfilerStart());
    else if (*scenario_argument)
        NAMED("kept", cuProfilerStop());
    else if (starts)
        NAMED("kept", cudaProfilerStart());
    else
        NAMED("kept", cudaProfilerStop());
}

static void steered(void)
{
    set_up();
    work("warm-up", 1);
    for (int round = 1; round <= 2; round++) {
        steer(true);
        work("inside", 2 * round);
        steer(false);
        work("outside", 2 * round + 1);
        for (int i = 0; i < 3000; i++)
            __device_stub_scale(stream, device, 9);
    }
    NAMED("kept", cudaFree(device));
}

static void two_phases(void)
{
    set_up();
    work("first", 2);
    wait_for_test(NULL);
    work("second", 3);
    NAMED("kept", cudaFree(device));
}

static void long_run(void)
{
    set_up();
    long failures = 0;
    for (long left = strtol(scenario_argument, NULL, 10); left; left--)
        failures += __device_stub_scale(stream, device, 1) != cudaSuccess;
    FACT("failures", failures);
}

const scenario window_scenarios[] = {
    {"steered", steered}, {"two-phases", two_phases}, {"long-run", long_run}, {0}};
