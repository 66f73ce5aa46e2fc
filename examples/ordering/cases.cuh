// What the programs with several cases share: choosing one, and the streams and buffers it uses.
#pragma once

#include "../kernels.cuh"

constexpr size_t N = MIB, BYTES = N * WORD;
constexpr int SLOW = 2000, QUICK = 50; // microseconds

// Non-blocking, so that nothing but the case's own calls orders them.
static cudaStream_t a, b, c;
// Pinned. Word i of the input holds i.
static unsigned *input, *output;
// On the device.
static unsigned *result;

template <typename Function> struct Case {
    const char *name;
    Function *run;
};

template <typename Function, int COUNT>
Function *choose(const Case<Function> (&cases)[COUNT], const char *name)
{
    for (const Case<Function> &each : cases)
        if (!strcmp(each.name, name))
            return each.run;
    fprintf(stderr, "the first argument must be one of:\n");
    for (const Case<Function> &each : cases)
        fprintf(stderr, "  %s\n", each.name);
    exit(2);
}

static inline void set_up()
{
    a = new_stream(cudaStreamNonBlocking);
    b = new_stream(cudaStreamNonBlocking);
    c = new_stream(cudaStreamNonBlocking);
    input = host_words(N, PINNED);
    output = host_words(N, PINNED);
    result = device_words(N);
    preload(advance);
    preload(twice);
}

// What `later` gets from now on follows what `earlier` has got so far.
static inline void order(cudaStream_t earlier, cudaStream_t later)
{
    cudaEvent_t event = new_event();
    CHECK(cudaEventRecord(event, earlier));
    CHECK(cudaStreamWaitEvent(later, event));
}

static inline void finish()
{
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

// Waits for all work first.
static inline unsigned word_at(const unsigned *device, size_t index)
{
    unsigned word;
    finish();
    CHECK(cudaMemcpy(&word, device + index, WORD, DOWN));
    return word;
}
