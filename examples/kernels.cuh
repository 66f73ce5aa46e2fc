// The examples' kernels. Pass 0 makes its own input, so that set-up needs no GPU work.
#pragma once

#include "example.cuh"

// A grid that leaves most of the GPU to other streams.
constexpr int BLOCKS = 16, THREADS = 256;

__device__ inline unsigned long long device_ns()
{
    unsigned long long ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

// Stands for longer work, and takes the same time on every GPU.
__device__ inline void spin_until(unsigned long long ns)
{
    while (device_ns() < ns) {
    }
}

__device__ inline size_t thread_index()
{
    return blockIdx.x * size_t(blockDim.x) + threadIdx.x;
}

__device__ inline size_t thread_count()
{
    return gridDim.x * size_t(blockDim.x);
}

__device__ inline void advance_words(unsigned *data, size_t n, int pass, int microseconds)
{
    unsigned long long end = device_ns() + microseconds * 1000ull;
    for (size_t i = thread_index(); i < n; i += thread_count())
        data[i] = (pass ? data[i] : i) + 1;
    spin_until(end);
}

// After p passes, word i holds i + p.
__global__ void advance(unsigned *data, size_t n, int pass, int microseconds)
{
    advance_words(data, n, pass, microseconds);
}

__global__ void twice(unsigned *out, const unsigned *in, size_t n, int microseconds)
{
    unsigned long long end = device_ns() + microseconds * 1000ull;
    for (size_t i = thread_index(); i < n; i += thread_count())
        out[i] = 2 * in[i];
    spin_until(end);
}

__host__ __device__ inline unsigned hashed(unsigned x, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        x = x * 1664525u + 1013904223u;
        x ^= x >> 15;
    }
    return x;
}

// Real arithmetic, a thread per word. After p passes, word i holds hashed(i, p * rounds).
__global__ void hash(unsigned *data, int pass, int rounds)
{
    size_t i = thread_index();
    data[i] = hashed(pass ? data[i] : i, rounds);
}
