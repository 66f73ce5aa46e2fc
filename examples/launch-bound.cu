// Each kernel takes less time than its launch, so the GPU waits for the host.
// The fix captures one step's launches as a CUDA graph, and launches that.
#include "kernels.cuh"

constexpr int STEPS = 70, KERNELS_PER_STEP = 100;

__global__ void increment(unsigned *data)
{
    data[threadIdx.x]++;
}

static void launch_step(unsigned *data, cudaStream_t stream)
{
    for (int i = 0; i < KERNELS_PER_STEP; i++)
        increment<<<1, 32, 0, stream>>>(data); // cause: launch-bound
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned *data = device_words(32);
    cudaStream_t stream = new_stream();
    preload(advance);
    preload(increment);
    cudaGraphExec_t step_graph = nullptr;
    if (fixed) {
        cudaGraph_t graph;
        CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch_step(data, stream);
        CHECK(cudaStreamEndCapture(stream, &graph));
        CHECK(cudaGraphInstantiate(&step_graph, graph));
        CHECK(cudaGraphUpload(step_graph, stream));
    }

    start_timer();
    advance<<<1, 32, 0, stream>>>(data, 32, 0, 0);
    for (int step = 0; step < STEPS; step++) {
        if (fixed)
            CHECK(cudaGraphLaunch(step_graph, stream));
        else
            launch_step(data, stream);
    }
    stop_timer();

    expect(*fetch(data), 1 + STEPS * KERNELS_PER_STEP);
    return print_time();
}
