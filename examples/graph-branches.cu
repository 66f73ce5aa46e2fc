// Nothing to gain: a correct fork and join over two streams, captured as a graph and launched
// several times. The "fixed" form also uploads the graph beforehand and is no faster.
#include "kernels.cuh"

constexpr int LAUNCHES = 6;
constexpr size_t N = BLOCKS * THREADS;

__global__ void add(unsigned *sum, const unsigned *left, const unsigned *right)
{
    size_t i = thread_index();
    sum[i] = left[i] + right[i];
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    unsigned *data = device_words(N), *left = device_words(N), *right = device_words(N);
    cudaStream_t trunk = new_stream(), branch = new_stream();
    cudaEvent_t forked = new_event(), joined = new_event();
    preload(advance);
    preload(twice);
    preload(add);

    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal));
    advance<<<BLOCKS, THREADS, 0, trunk>>>(data, N, 0, 2000);
    CHECK(cudaEventRecord(forked, trunk));
    CHECK(cudaStreamWaitEvent(branch, forked));
    twice<<<BLOCKS, THREADS, 0, trunk>>>(left, data, N, 2000);
    twice<<<BLOCKS, THREADS, 0, branch>>>(right, data, N, 3000);
    CHECK(cudaEventRecord(joined, branch));
    CHECK(cudaStreamWaitEvent(trunk, joined));
    add<<<BLOCKS, THREADS, 0, trunk>>>(data, left, right);
    CHECK(cudaStreamEndCapture(trunk, &graph));
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph));
    if (fixed)
        CHECK(cudaGraphUpload(executable, trunk));

    start_timer();
    for (int launch = 0; launch < LAUNCHES; launch++)
        CHECK(cudaGraphLaunch(executable, trunk));
    stop_timer();

    expect(*fetch(data + N - 1), 4 * N);
    return print_time();
}
