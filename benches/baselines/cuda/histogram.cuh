// Counting words by their top byte.
#pragma once

#include <cub/device/device_histogram.cuh>

#include "vectors.cuh"

constexpr size_t quads_per_thread = 16;

__global__ void histogram_words_kernel(uint32_t* words, size_t n) {
    if (size_t i = thread_index(); i < n) words[i] = histogram_word(i);
}

// A block counts in shared memory, with a thread for each bin.
__global__ void histogram_kernel(const uint32_t* __restrict__ words, size_t n, uint32_t* counts) {
    __shared__ uint32_t own[block_size];
    own[threadIdx.x] = 0;
    __syncthreads();
    auto count = [&](uint32_t word) { atomicAdd(own + (word >> 24), 1); };
    size_t first = size_t(blockIdx.x) * block_size * quads_per_thread;
    if (4 * (first + block_size * quads_per_thread) <= n) {
#pragma unroll 4
        for (size_t k = 0; k < quads_per_thread; k++) {
            uint4 quad = reinterpret_cast<const uint4*>(words)[first + k * block_size + threadIdx.x];
            count(quad.x), count(quad.y), count(quad.z), count(quad.w);
        }
    } else {
        for (size_t i = 4 * first + threadIdx.x; i < n; i += block_size) count(words[i]);
    }
    __syncthreads();
    atomicAdd(counts + threadIdx.x, own[threadIdx.x]);
}

inline void histogram(size_t n) {
    Buffer<uint32_t> words(n), counts(256);
    histogram_words_kernel<<<blocks(n, block_size), block_size>>>(words.data(), n);
    double micros = measure([&] {
        ok(cudaMemsetAsync(counts.data(), 0, counts.bytes()));
        histogram_kernel<<<blocks(n, 4 * block_size * quads_per_thread), block_size>>>(words.data(), n, counts.data());
    });
    check_histogram(counts.to_host().data(), n);
    report(hand_written, micros);

    micros = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, words.data(), counts.data(), 257, 0ull, 1ull << 32, count);
    });
    check_histogram(counts.to_host().data(), n);
    report("cub", micros);
}
