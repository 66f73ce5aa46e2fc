// Every job uploads the same large table. The copies are pinned and in separate streams, but they
// all go one way, so they queue for one engine. The other form uploads the table once.
#include "kernels.cuh"

constexpr int STREAMS = 4, JOBS = 20;
constexpr size_t TABLE = 64 * MIB, N = BLOCKS * THREADS;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    const unsigned *host = host_words(TABLE, PINNED);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    unsigned *tables[STREAMS];
    for (unsigned *&table : tables)
        table = device_words(TABLE);
    cudaEvent_t uploaded = new_event();
    preload(twice);

    start_timer();
    if (fixed) {
        CHECK(cudaMemcpyAsync(tables[0], host, TABLE * WORD, UP, lanes[0].stream));
        CHECK(cudaEventRecord(uploaded, lanes[0].stream));
        for (Lane &lane : lanes)
            CHECK(cudaStreamWaitEvent(lane.stream, uploaded));
    }
    for (int job = 0; job < JOBS; job++) {
        auto [stream, out] = lanes[job % STREAMS];
        unsigned *table = tables[fixed ? 0 : job % STREAMS];
        if (!fixed)
            CHECK(cudaMemcpyAsync(table, host, TABLE * WORD, UP, stream)); // cause: copy-engine
        twice<<<BLOCKS, THREADS, 0, stream>>>(out, table + TABLE - N, N, 2000);
    }
    stop_timer();

    expect_in_lanes(lanes, N - 1, 2 * (TABLE - 1));
    return print_time();
}
