// Correct programs that a careless checker would accuse: `correct CASE`. Each checks its result.
#include "cases.cuh"

#include <cuda.h>
#include <semaphore.h>
#include <thread>
#include <unistd.h>

constexpr int CHUNKS = 4, LAPS = 2;
constexpr size_t CHUNK = N / CHUNKS, CHUNK_BYTES = CHUNK * WORD;

__global__ void double_chunk(unsigned *base, size_t offset)
{
    unsigned long long end = device_ns() + 200000;
    for (size_t i = thread_index(); i < CHUNK; i += thread_count())
        base[offset + i] *= 2;
    spin_until(end);
}

static void expect_doubled_output()
{
    finish();
    for (size_t i = 0; i < N; i++)
        expect(output[i], 2 * i);
}

// Every kernel gets the base pointer, which lies in the first chunk's upload.
static void chunks_by_stream()
{
    unsigned *data = device_words(N);
    cudaStream_t streams[CHUNKS] = {a, b, c, new_stream(cudaStreamNonBlocking)};
    for (int step = 0; step < LAPS * CHUNKS; step++) {
        cudaStream_t stream = streams[step % CHUNKS];
        size_t offset = step % CHUNKS * CHUNK;
        CHECK(cudaMemcpyAsync(data + offset, input + offset, CHUNK_BYTES, UP, stream));
        double_chunk<<<BLOCKS, THREADS, 0, stream>>>(data, offset);
        CHECK(cudaMemcpyAsync(output + offset, data + offset, CHUNK_BYTES, DOWN, stream));
    }
    expect_doubled_output();
}

// The same with one stream for uploads and one for the rest.
static void chunks_by_event()
{
    unsigned *data = device_words(N);
    cudaEvent_t drained[CHUNKS];
    for (cudaEvent_t &event : drained)
        event = new_event();
    for (int step = 0; step < LAPS * CHUNKS; step++) {
        int chunk = step % CHUNKS;
        size_t offset = chunk * CHUNK;
        if (step >= CHUNKS)
            CHECK(cudaStreamWaitEvent(a, drained[chunk]));
        CHECK(cudaMemcpyAsync(data + offset, input + offset, CHUNK_BYTES, UP, a));
        order(a, b);
        double_chunk<<<BLOCKS, THREADS, 0, b>>>(data, offset);
        CHECK(cudaMemcpyAsync(output + offset, data + offset, CHUNK_BYTES, DOWN, b));
        CHECK(cudaEventRecord(drained[chunk], b));
    }
    expect_doubled_output();
}

static void shared_weights()
{
    unsigned *weights = device_words(N);
    Lane lanes[] = {{a, device_words(N)}, {b, device_words(N)}, {c, device_words(N)}};
    CHECK(cudaMemcpyAsync(weights, input, BYTES, UP, a));
    order(a, b);
    order(a, c);
    for (int lap = 0; lap < LAPS; lap++)
        for (Lane &lane : lanes)
            twice<<<BLOCKS, THREADS, 0, lane.stream>>>(lane.data, weights, N, SLOW);
    for (Lane &lane : lanes)
        expect(word_at(lane.data, N - 1), 2 * (N - 1));
}

// Each buffer's first wait finds its event unrecorded, and rightly passes.
static void double_buffering()
{
    unsigned *buffers[] = {device_words(CHUNK), device_words(CHUNK)};
    cudaEvent_t filled[] = {new_event(), new_event()}, consumed[] = {new_event(), new_event()};
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        int slot = chunk % 2;
        size_t offset = chunk * CHUNK;
        CHECK(cudaStreamWaitEvent(a, consumed[slot]));
        CHECK(cudaMemcpyAsync(buffers[slot], input + offset, CHUNK_BYTES, UP, a));
        CHECK(cudaEventRecord(filled[slot], a));
        CHECK(cudaStreamWaitEvent(b, filled[slot]));
        twice<<<BLOCKS, THREADS, 0, b>>>(result + offset, buffers[slot], CHUNK, SLOW);
        CHECK(cudaEventRecord(consumed[slot], b));
    }
    CHECK(cudaMemcpyAsync(output, result, BYTES, DOWN, b));
    expect_doubled_output();
}

// An upload, a kernel and a download in three streams, which only hand_over(from, to) orders.
template <typename HandOver> static void relay(HandOver hand_over)
{
    unsigned *data = device_words(N);
    CHECK(cudaMemcpyAsync(data, input, BYTES, UP, a));
    hand_over(a, b);
    twice<<<BLOCKS, THREADS, 0, b>>>(result, data, N, SLOW);
    hand_over(b, c);
    CHECK(cudaMemcpyAsync(output, result, BYTES, DOWN, c));
    expect_doubled_output();
}

static bool is_pending(cudaError_t answer)
{
    if (answer != cudaErrorNotReady) {
        CHECK(answer);
        return false;
    }
    usleep(200);
    return true;
}

static void event_polling()
{
    cudaEvent_t done = new_event();
    relay([&](cudaStream_t from, cudaStream_t) {
        CHECK(cudaEventRecord(done, from));
        while (is_pending(cudaEventQuery(done))) {
        }
    });
}

static void stream_polling()
{
    relay([](cudaStream_t from, cudaStream_t) {
        while (is_pending(cudaStreamQuery(from))) {
        }
    });
}

// Anything in the legacy stream fences the blocking streams: first a memset, then an event.
static void legacy_stream()
{
    a = new_stream();
    b = new_stream();
    c = new_stream();
    unsigned *unrelated = device_words(1);
    cudaEvent_t event = new_event();
    relay([&](cudaStream_t from, cudaStream_t) {
        if (from == a)
            CHECK(cudaMemsetAsync(unrelated, 0, WORD, cudaStreamLegacy));
        else
            CHECK(cudaEventRecord(event, cudaStreamLegacy));
    });
}

static void stream_values()
{
    unsigned *counter = device_words(1), count = 0;
    CHECK(cudaMemset(counter, 0, WORD));
    finish();
    relay([&](cudaStream_t from, cudaStream_t to) {
        CUdeviceptr address = reinterpret_cast<CUdeviceptr>(counter);
        count++;
        expect(cuStreamWriteValue32(from, address, count, 0), CUDA_SUCCESS);
        expect(cuStreamWaitValue32(to, address, count, CU_STREAM_WAIT_VALUE_GEQ), CUDA_SUCCESS);
    });
}

// One thread hands over finished work, the next an event. A trace shows neither semaphore.
static void host_threads()
{
    unsigned *data = device_words(N);
    cudaEvent_t computed = new_event();
    sem_t uploaded, launched;
    sem_init(&uploaded, 0, 0);
    sem_init(&launched, 0, 0);
    std::thread loader([&] {
        CHECK(cudaMemcpyAsync(data, input, BYTES, UP, a));
        CHECK(cudaStreamSynchronize(a));
        sem_post(&uploaded);
    });
    std::thread worker([&] {
        sem_wait(&uploaded);
        twice<<<BLOCKS, THREADS, 0, b>>>(result, data, N, SLOW);
        CHECK(cudaEventRecord(computed, b));
        sem_post(&launched);
    });
    sem_wait(&launched);
    CHECK(cudaStreamWaitEvent(c, computed));
    CHECK(cudaMemcpyAsync(output, result, BYTES, DOWN, c));
    loader.join();
    worker.join();
    expect_doubled_output();
}

static const Case<void()> CASES[] = {
    {"chunks-by-stream", chunks_by_stream}, {"chunks-by-event", chunks_by_event},
    {"shared-weights", shared_weights},     {"double-buffering", double_buffering},
    {"event-polling", event_polling},       {"stream-polling", stream_polling},
    {"legacy-stream", legacy_stream},       {"stream-values", stream_values},
    {"host-threads", host_threads},
};

int main(int argc, char **argv)
{
    auto run = choose(CASES, argc == 2 ? argv[1] : "");
    set_up();
    preload(double_chunk);
    run();
    puts("right result");
    return 0;
}
