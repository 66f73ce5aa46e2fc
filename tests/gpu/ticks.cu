// Launches at a steady pace, for test_windows.py. The profiler API and a start/end range of NVTX
// enclose the second hundred launches.
#include "../../examples/example.cuh"

#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

__global__ void tick(unsigned *count)
{
    ++*count;
}

static void run_ticks(Lane lane, long count, long pause_us)
{
    for (long i = 0; i < count; i++) {
        tick<<<1, 1, 0, lane.stream>>>(lane.data);
        if (pause_us)
            usleep(pause_us);
    }
    CHECK(cudaStreamSynchronize(lane.stream));
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s TICKS PAUSE_US\n", argv[0]);
        return 2;
    }
    long ticks = atol(argv[1]), pause_us = atol(argv[2]);
    nvtxRangePushA("before CUDA");
    Lane lane = {new_stream(cudaStreamNonBlocking), device_words(1)};
    CHECK(cudaMemsetAsync(lane.data, 0, WORD, lane.stream));
    nvtxRangePop();

    nvtxRangePushA("all");
    run_ticks(lane, 100, pause_us);
    CHECK(cudaProfilerStart());
    nvtxRangeId_t chosen = nvtxRangeStartA("chosen");
    run_ticks(lane, 100, pause_us);
    nvtxRangeEnd(chosen);
    CHECK(cudaProfilerStop());

    // As the C++ API and most libraries name their ranges.
    nvtxDomainHandle_t domain = nvtxDomainCreateA("ticks");
    nvtxEventAttributes_t rest = {};
    rest.version = NVTX_VERSION;
    rest.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    rest.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    rest.message.registered = nvtxDomainRegisterStringA(domain, "rest");
    nvtxDomainRangePushEx(domain, &rest);
    run_ticks(lane, ticks - 200, pause_us);
    nvtxDomainRangePop(domain);
    nvtxRangePop();

    unsigned count;
    CHECK(cudaMemcpy(&count, lane.data, WORD, DOWN));
    CHECK(cudaFree(lane.data));
    printf("ticks: %u\n", count);
}
