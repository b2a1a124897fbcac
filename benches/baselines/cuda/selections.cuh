// Selections and runs through CUB, on the keys 0, 0, 1, 1, 2, 2 and so on. The counts stay on the device.
#pragma once

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cuda/std/functional>

#include "vectors.cuh"

__global__ void quotient_kernel(uint64_t* out, size_t n, size_t divisor) {
    if (size_t i = thread_index(); i < n) out[i] = i / divisor;
}

inline Buffer<uint64_t> quotients(size_t n, size_t divisor) {
    Buffer<uint64_t> x(n);
    quotient_kernel<<<blocks(n, block_size), block_size>>>(x.data(), n, divisor);
    return x;
}

inline void expect(bool holds) {
    if (!holds) throw std::runtime_error("the selection is wrong");
}

inline void unique_copy(size_t n) {
    Buffer<uint64_t> x = quotients(n, 2), y(n);
    Buffer<int> runs(1);
    double micros = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        return cub::DeviceSelect::Unique(scratch, bytes, x.data(), y.data(), runs.data(), count);
    });
    expect(size_t(runs.to_host()[0]) == (n + 1) / 2 && y.gather({n / 3})[0] == n / 3);
    report("cub", micros);
}

struct IsNotOne {
    __device__ bool operator()(uint64_t value) const { return value != 1; }
};

inline void remove_ones(size_t n) {
    Buffer<uint64_t> x = quotients(n, 2);
    Buffer<int> kept(1);
    double micros = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        return cub::DeviceSelect::If(scratch, bytes, x.data(), kept.data(), count, IsNotOne{});
    });
    expect(size_t(kept.to_host()[0]) == n && x.gather({n / 3})[0] == n / 3 / 2 + 1);
    report("cub", micros);
}

inline void sum_pairs(size_t n) {
    Buffer<uint64_t> x = quotients(n, 2), values = quotients(n, 1), keys(n), totals(n);
    Buffer<int> runs(1);
    double micros = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        return cub::DeviceReduce::ReduceByKey(scratch, bytes, x.data(), keys.data(), values.data(), totals.data(), runs.data(), cuda::std::plus<>{}, count);
    });
    expect(size_t(runs.to_host()[0]) == (n + 1) / 2 && totals.gather({n / 3})[0] == n / 3 * 4 + 1);
    report("cub", micros);
}
