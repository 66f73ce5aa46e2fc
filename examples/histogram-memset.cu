// Each chunk's bins are cleared with cudaMemset, which returns at once but runs in the legacy
// stream, between the other streams' chunks. The fix clears them in the chunk's own stream.
#include "kernels.cuh"

constexpr int STREAMS = 4, CHUNKS = 40, BINS = 256, ROUNDS = 64;
constexpr size_t LARGEST = 14 * MIB;

__global__ void histogram(unsigned *bins, const unsigned *keys, size_t n)
{
    __shared__ unsigned counts[BINS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (size_t i = thread_index(); i < n; i += thread_count())
        atomicAdd(counts + hashed(keys[i], ROUNDS) % BINS, 1);
    __syncthreads();
    atomicAdd(bins + threadIdx.x, counts[threadIdx.x]);
}

static size_t chunk_words(int chunk)
{
    return (2 + chunk * 5 % 13) * MIB;
}

// Every chunk's total, and every bin of the last chunk.
static void check_histograms(const unsigned *results, const unsigned *keys)
{
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        unsigned total = 0;
        for (int bin = 0; bin < BINS; bin++)
            total += results[chunk * BINS + bin];
        expect(total, chunk_words(chunk));
    }
    constexpr int LAST = CHUNKS - 1;
    unsigned counts[BINS] = {};
    for (size_t i = 0; i < chunk_words(LAST); i++)
        counts[hashed(keys[LAST * MIB + i], ROUNDS) % BINS]++;
    for (int bin = 0; bin < BINS; bin++)
        expect(results[LAST * BINS + bin], counts[bin]);
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    const unsigned *keys = host_words(CHUNKS * MIB + LARGEST, PINNED);
    unsigned *results = host_words(CHUNKS * BINS, PINNED);
    Lane lanes[STREAMS];
    make_lanes(lanes, LARGEST);
    unsigned *lane_bins[STREAMS];
    for (unsigned *&bins : lane_bins)
        bins = device_words(BINS);
    preload(histogram);

    start_timer();
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        auto [stream, data] = lanes[chunk % STREAMS];
        unsigned *bins = lane_bins[chunk % STREAMS];
        size_t n = chunk_words(chunk);
        CHECK(cudaMemcpyAsync(data, keys + chunk * MIB, n * WORD, UP, stream));
        if (fixed)
            CHECK(cudaMemsetAsync(bins, 0, BINS * WORD, stream));
        else
            CHECK(cudaMemset(bins, 0, BINS * WORD)); // cause: default-stream
        histogram<<<8, BINS, 0, stream>>>(bins, data, n);
        CHECK(cudaMemcpyAsync(results + chunk * BINS, bins, BINS * WORD, DOWN, stream));
    }
    stop_timer();

    check_histograms(results, keys);
    return print_time();
}
