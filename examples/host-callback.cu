// A host function logs each stream's progress. It holds its stream while it runs, and those of
// different streams take turns. The fix records events, and logs from threads that wait for them.
#include "kernels.cuh"

#include <thread>

constexpr int STREAMS = 4, PASSES = 4;
constexpr size_t N = BLOCKS * THREADS;

struct Log {
    unsigned entries = 0;
    cudaEvent_t reached[PASSES - 1];
};

static void write_log(void *log)
{
    host_work(3);
    static_cast<Log *>(log)->entries++;
}

static void follow(Log *log)
{
    for (cudaEvent_t event : log->reached) {
        CHECK(cudaEventSynchronize(event));
        write_log(log);
    }
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    Lane lanes[STREAMS];
    make_lanes(lanes, N);
    Log logs[STREAMS];
    for (Log &log : logs)
        for (cudaEvent_t &event : log.reached)
            event = new_event();
    preload(advance);

    start_timer();
    for (int pass = 0; pass < PASSES; pass++) {
        for (int s = 0; s < STREAMS; s++) {
            auto [stream, data] = lanes[s];
            if (pass > 0 && fixed)
                CHECK(cudaEventRecord(logs[s].reached[pass - 1], stream));
            else if (pass > 0)
                CHECK(cudaLaunchHostFunc(stream, write_log, &logs[s])); // cause: host-callback
            advance<<<BLOCKS, THREADS, 0, stream>>>(data, N, pass, 4000);
        }
    }
    if (fixed) {
        std::thread followers[STREAMS];
        for (int s = 0; s < STREAMS; s++)
            followers[s] = std::thread(follow, &logs[s]);
        for (std::thread &follower : followers)
            follower.join();
    }
    stop_timer();

    expect_in_lanes(lanes, 0, PASSES);
    for (Log &log : logs)
        expect(log.entries, PASSES - 1);
    return print_time();
}
