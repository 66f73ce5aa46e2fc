// Three simulations of different sizes log a probe after every step. The host waits for each
// value, although it decides nothing. The fix leaves the downloads queued and waits at the end.
#include "kernels.cuh"

constexpr int STEPS = 20, SWEEPS = 3;
constexpr size_t PROBE = 7;

struct Simulation {
    int blocks, rounds;
    cudaStream_t stream;
    unsigned *state, *log;
};

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    Simulation simulations[] = {{40, 25000}, {12, 55000}, {24, 12000}};
    for (auto &[blocks, rounds, stream, state, log] : simulations) {
        stream = new_stream(cudaStreamNonBlocking);
        state = device_words(blocks * THREADS);
        log = host_words(STEPS, PINNED);
    }
    preload(hash);

    start_timer();
    for (int step = 0; step < STEPS; step++) {
        for (auto [blocks, rounds, stream, state, log] : simulations) {
            for (int sweep = 0; sweep < SWEEPS; sweep++)
                hash<<<blocks, THREADS, 0, stream>>>(state, step * SWEEPS + sweep, rounds);
            CHECK(cudaMemcpyAsync(log + step, state + PROBE, WORD, DOWN, stream));
            if (!fixed)
                CHECK(cudaStreamSynchronize(stream)); // cause: host-wait
        }
    }
    stop_timer();

    for (const Simulation &simulation : simulations) {
        unsigned probe = PROBE;
        for (int step = 0; step < STEPS; step++) {
            probe = hashed(probe, SWEEPS * simulation.rounds);
            expect(simulation.log[step], probe);
        }
    }
    return print_time();
}
