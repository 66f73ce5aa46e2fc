// Nothing to gain: these kernels leave half of every SM's threads free, but they use all of the
// memory's bandwidth. The "fixed" form runs them side by side and is no faster.
#include "kernels.cuh"

constexpr int CHAINS = 4, PASSES = 3, SWEEPS = 12;
constexpr int IN_FLIGHT = 4; // loads per thread, enough to hide the memory's latency

// Adds SWEEPS to every word, reading and writing the whole buffer each time.
__global__ void sweep(uint4 *data, size_t n, int pass)
{
    for (int round = 0; round < SWEEPS; round++) {
        for (size_t i = thread_index(); i < n; i += IN_FLIGHT * thread_count()) {
            uint4 v[IN_FLIGHT];
            for (int k = 0; k < IN_FLIGHT; k++)
                v[k] = pass || round ? data[i + k * thread_count()] : uint4{};
            for (int k = 0; k < IN_FLIGHT; k++)
                data[i + k * thread_count()] = {v[k].x + 1, v[k].y + 1, v[k].z + 1, v[k].w + 1};
        }
    }
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    int blocks = device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / 2 / THREADS *
                 device_attribute(cudaDevAttrMultiProcessorCount);
    size_t n = size_t(blocks) * THREADS * IN_FLIGHT * 32; // far more than the cache holds
    Lane lanes[CHAINS];
    make_lanes(lanes, 4 * n);
    preload(sweep);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++) {
        for (Lane &lane : lanes) {
            cudaStream_t stream = fixed ? lane.stream : lanes[0].stream;
            sweep<<<blocks, THREADS, 0, stream>>>(reinterpret_cast<uint4 *>(lane.data), n, pass);
        }
    }
    stop_timer();

    expect_in_lanes(lanes, 4 * n - 1, PASSES * SWEEPS);
    return print_time();
}
