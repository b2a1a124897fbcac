// Selections, runs and searches through CUB and Thrust, mostly on the keys 0, 0, 1, 1, 2, 2 and so on. The counts stay on the device.
#pragma once

#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cuda/std/functional>

#include "../sorting.hpp"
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

struct IsEven {
    __device__ bool operator()(uint64_t value) const { return value % 2 == 0; }
};

__global__ void halves_kernel(uint64_t* out, size_t n, uint64_t round) {
    if (size_t i = thread_index(); i < n) out[i] = 2 * i + sort_key(round, i) % 2;
}

__global__ void unfold_kernel(uint64_t* out, const uint64_t* in, size_t n, const int* front) {
#pragma unroll
    for (size_t k = 0, i = size_t(blockIdx.x) * 4 * block_size + threadIdx.x; k < 4; k++, i += block_size) {
        if (i < n) out[i] = in[i < size_t(*front) ? i : n - 1 - i + *front];
    }
}

// CUB partitions into a second buffer, with the back in reverse order.
inline void split_halves(size_t n) {
    Buffer<uint64_t> x(n), spare(n);
    Buffer<int> front(1);
    auto fill = [&] { halves_kernel<<<blocks(n, block_size), block_size>>>(x.data(), n, 1); };
    double filling = measure(fill), both = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        fill();
        cudaError_t status = cub::DevicePartition::If(scratch, bytes, x.data(), spare.data(), front.data(), count, IsEven{});
        unfold_kernel<<<blocks(n, 4 * block_size), block_size>>>(x.data(), spare.data(), n, front.data());
        return status;
    });
    auto some = x.gather({n / 8, n / 4, n - n / 4, n - 1});
    expect(some[0] < some[1] && some[1] % 2 == 0 && some[2] % 2 == 1 && some[2] < some[3]);
    report("cub", both - filling);
}

inline void search(size_t n) {
    Buffer<uint64_t> x = quotients(n, 2), y = quotients(n, 2), found(n);
    double micros = measure([&] {
        thrust::lower_bound(thrust::cuda::par_nosync, x.data(), x.data() + n, y.data(), y.data() + n, found.data());
    });
    expect(found.gather({n / 3})[0] == n / 3 / 2 * 2);
    report("thrust", micros);
}
