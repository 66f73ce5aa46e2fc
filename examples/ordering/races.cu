// Missing ordering between streams: `races CASE broken|fixed`. A broken form's result depends on
// luck, so only a fixed form's is checked. Each case returns whether its result is right.
#include "cases.cuh"

#include <stdint.h>

constexpr size_t LAST = N - 1;

struct Job {
    int scale;
    const unsigned *in;
    size_t count;
    unsigned *out;
};

__global__ void run_job(Job job)
{
    for (size_t i = thread_index(); i < job.count; i += thread_count())
        job.out[i] = job.scale * job.in[i];
}

__global__ void accumulate(unsigned *sum, const unsigned *in, size_t n)
{
    for (size_t i = thread_index(); i < n; i += thread_count())
        sum[i] += in[i];
}

static bool two_copies(bool fixed)
{
    unsigned *data;
    CHECK(cudaMalloc(&data, BYTES));                   // buffer: data
    CHECK(cudaMemcpyAsync(data, input, BYTES, UP, a)); // other: the upload
    if (fixed)
        order(a, b);
    output[LAST] = 0;
    CHECK(cudaMemcpyAsync(output, data, BYTES, DOWN, b)); // cause: unordered-access
    finish();
    return output[LAST] == LAST;
}

// The rows of two tiles interleave in memory. In the broken form they also share a column.
static bool tiles(bool fixed)
{
    constexpr size_t ROWS = 64, WIDTH = 128, ROW = WIDTH * WORD, PITCH = 2 * ROW;
    unsigned *left;
    CHECK(cudaMalloc(&left, ROWS * PITCH)); // buffer: the image
    unsigned *right = left + (fixed ? WIDTH : WIDTH - 1);
    CHECK(cudaMemcpy2DAsync(left, PITCH, input, ROW, ROW, ROWS, UP, a));  // other: the left tile
    CHECK(cudaMemcpy2DAsync(right, PITCH, input, ROW, ROW, ROWS, UP, b)); // cause: unordered-access
    return word_at(left, WIDTH - 1) == WIDTH - 1 && word_at(right, 0) == 0;
}

// The next input arrives while a kernel may still be reading the last.
static bool early_upload(bool fixed)
{
    unsigned *data;
    CHECK(cudaMalloc(&data, BYTES)); // buffer: data
    advance<<<BLOCKS, THREADS, 0, a>>>(data, N, 0, QUICK);
    finish();
    twice<<<BLOCKS, THREADS, 0, a>>>(result, data, N, SLOW); // other: the reader
    if (fixed)
        order(a, b);
    CHECK(cudaMemcpyAsync(data, input, BYTES, UP, b)); // cause: unordered-access
    return word_at(result, LAST) == 2 * (LAST + 1);
}

// The kernel waits for its input, but not for its sum to be cleared.
static bool unrelated_event(bool fixed)
{
    unsigned *sum, *data = device_words(N);
    CHECK(cudaMalloc(&sum, BYTES));           // buffer: sum
    CHECK(cudaMemsetAsync(sum, 0, BYTES, a)); // other: the memset
    CHECK(cudaMemcpyAsync(data, input, BYTES, UP, c));
    order(c, b);
    if (fixed)
        order(a, b);
    accumulate<<<BLOCKS, THREADS, 0, b>>>(sum, data, N); // cause: unordered-access
    return word_at(sum, LAST) == LAST;
}

static bool struct_argument(bool fixed)
{
    unsigned *data;
    CHECK(cudaMalloc(&data, BYTES)); // buffer: data
    Job job = {3, data, N, result};
    CHECK(cudaMemcpyAsync(data, input, BYTES, UP, a)); // other: the upload
    if (fixed)
        order(a, b);
    run_job<<<BLOCKS, THREADS, 0, b>>>(job); // cause: unordered-access
    return word_at(result, LAST) == 3 * LAST;
}

// A wait sees only the event's latest record.
static bool reused_event(bool fixed)
{
    unsigned *data;
    CHECK(cudaMalloc(&data, BYTES)); // buffer: data
    cudaEvent_t uploaded = new_event();
    CHECK(cudaMemcpyAsync(data, input, BYTES, UP, a)); // other: the first upload
    CHECK(cudaEventRecord(uploaded, a));
    if (fixed)
        CHECK(cudaStreamWaitEvent(c, uploaded));
    CHECK(cudaMemcpyAsync(result, input, BYTES, UP, b));
    CHECK(cudaEventRecord(uploaded, b));
    CHECK(cudaStreamWaitEvent(c, uploaded));
    accumulate<<<BLOCKS, THREADS, 0, c>>>(result, data, N); // cause: unordered-access
    return word_at(result, LAST) == 2 * LAST;
}

// Freed memory then stays mapped, so the broken forms do not crash.
static void keep_pool_memory()
{
    cudaMemPool_t pool;
    uint64_t all = UINT64_MAX;
    CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
    CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all));
}

static bool use_after_free(bool fixed)
{
    keep_pool_memory();
    unsigned *data;
    CHECK(cudaMallocAsync(&data, BYTES, a)); // buffer: data
    advance<<<BLOCKS, THREADS, 0, a>>>(data, N, 0, SLOW);
    if (!fixed)
        CHECK(cudaFreeAsync(data, a));                        // other: the free
    twice<<<BLOCKS, THREADS, 0, a>>>(result, data, N, QUICK); // cause: unordered-access
    if (fixed)
        CHECK(cudaFreeAsync(data, a));
    return word_at(result, LAST) == 2 * (LAST + 1);
}

// The free follows its own stream's work, but not that of the stream which borrowed the buffer.
static bool early_free(bool fixed)
{
    keep_pool_memory();
    unsigned *data;
    CHECK(cudaMallocAsync(&data, BYTES, a)); // buffer: data
    advance<<<BLOCKS, THREADS, 0, a>>>(data, N, 0, QUICK);
    order(a, b);
    twice<<<BLOCKS, THREADS, 0, b>>>(result, data, N, SLOW); // other: the borrower
    if (fixed)
        order(b, a);
    CHECK(cudaFreeAsync(data, a)); // cause: unordered-access
    return word_at(result, LAST) == 2 * (LAST + 1);
}

// From pageable memory, cudaMemcpy returns once the data is staged. The rest runs in the legacy
// stream, which a non-blocking stream ignores.
static bool staged_copy(bool fixed)
{
    unsigned *data, *pageable = host_words(N, PAGEABLE);
    CHECK(cudaMalloc(&data, BYTES));              // buffer: data
    CHECK(cudaMemcpy(data, pageable, BYTES, UP)); // other: the upload
    if (fixed)
        CHECK(cudaStreamSynchronize(cudaStreamLegacy));
    twice<<<BLOCKS, THREADS, 0, a>>>(result, data, N, QUICK); // cause: unordered-access
    return word_at(result, LAST) == 2 * LAST;
}

static bool never_recorded(bool fixed)
{
    unsigned *data = device_words(N);
    cudaEvent_t filled = new_event();
    advance<<<BLOCKS, THREADS, 0, a>>>(data, N, 0, SLOW);
    if (fixed)
        CHECK(cudaEventRecord(filled, a));
    CHECK(cudaStreamWaitEvent(b, filled)); // cause: unrecorded-event
    twice<<<BLOCKS, THREADS, 0, b>>>(result, data, N, QUICK);
    return word_at(result, LAST) == 2 * (LAST + 1);
}

// A wait does not look ahead to a record that is yet to be issued.
static bool late_record(bool fixed)
{
    unsigned *data = device_words(N);
    cudaEvent_t filled = new_event();
    if (!fixed)
        CHECK(cudaStreamWaitEvent(b, filled)); // cause: unrecorded-event
    advance<<<BLOCKS, THREADS, 0, a>>>(data, N, 0, SLOW);
    CHECK(cudaEventRecord(filled, a)); // other: the record
    if (fixed)
        CHECK(cudaStreamWaitEvent(b, filled));
    twice<<<BLOCKS, THREADS, 0, b>>>(result, data, N, QUICK);
    return word_at(result, LAST) == 2 * (LAST + 1);
}

// The second kernel runs once, during the capture, and is missing from the graph.
static bool escaped_launch(bool fixed)
{
    unsigned *data = device_words(N);
    cudaStream_t stream = fixed ? a : 0;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    CHECK(cudaStreamBeginCapture(a, cudaStreamCaptureModeGlobal)); // other: the capture
    advance<<<BLOCKS, THREADS, 0, a>>>(data, N, 0, QUICK);
    twice<<<BLOCKS, THREADS, 0, stream>>>(result, data, N, QUICK); // cause: capture-escape
    CHECK(cudaStreamEndCapture(a, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph, 0));
    finish();
    for (int replay = 0; replay < 2; replay++)
        CHECK(cudaGraphLaunch(runnable, a));
    return word_at(result, LAST) == 2 * (LAST + 1);
}

// Only a possible race: a trace cannot show that the kernel writes.
static bool early_download(bool fixed)
{
    unsigned *data;
    CHECK(cudaMalloc(&data, BYTES));                      // buffer: data
    advance<<<BLOCKS, THREADS, 0, a>>>(data, N, 0, SLOW); // other: the writer
    if (fixed)
        order(a, b);
    CHECK(cudaMemcpyAsync(output, data, BYTES, DOWN, b)); // cause: unordered-access
    finish();
    return output[LAST] == LAST + 1;
}

// Only a quiet note: in a trace, this looks like two readers.
static bool two_kernels(bool fixed)
{
    unsigned *data;
    CHECK(cudaMalloc(&data, BYTES));                      // buffer: data
    advance<<<BLOCKS, THREADS, 0, a>>>(data, N, 0, SLOW); // other: the writer
    if (fixed)
        order(a, b);
    twice<<<BLOCKS, THREADS, 0, b>>>(result, data, N, QUICK); // cause: unordered-access
    return word_at(result, LAST) == 2 * (LAST + 1);
}

static const Case<bool(bool)> CASES[] = {
    {"two-copies", two_copies},           {"tiles", tiles},
    {"early-upload", early_upload},       {"unrelated-event", unrelated_event},
    {"struct-argument", struct_argument}, {"reused-event", reused_event},
    {"use-after-free", use_after_free},   {"early-free", early_free},
    {"staged-copy", staged_copy},         {"never-recorded", never_recorded},
    {"late-record", late_record},         {"escaped-launch", escaped_launch},
    {"early-download", early_download},   {"two-kernels", two_kernels},
};

int main(int argc, char **argv)
{
    auto run = choose(CASES, argc > 1 ? argv[1] : "");
    bool fixed = is_fixed(argc - 1, argv + 1);
    set_up();
    preload(run_job);
    preload(accumulate);
    bool right = run(fixed);
    puts(right ? "right result" : "wrong result");
    return fixed && !right;
}
