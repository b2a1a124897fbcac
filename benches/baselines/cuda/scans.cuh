// Scans and compaction through CUB, whose count stays on the device.
#pragma once

#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "../compaction.hpp"
#include "vectors.cuh"

template <class T> __global__ void difference_kernel(T* out, size_t n) {
    if (size_t i = thread_index(); i < n) out[i] = difference<T>(i);
}

template <class T> Buffer<T> differences(size_t n) {
    Buffer<T> x(n);
    difference_kernel<<<blocks(n, block_size), block_size>>>(x.data(), n);
    return x;
}

template <class T> void scan(size_t n) {
    Buffer<T> x = differences<T>(n), y(n);
    double micros = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        return cub::DeviceScan::InclusiveSum(scratch, bytes, x.data(), y.data(), count);
    });
    check_scan<T>(y);
    report("cub", micros);
}

inline void copy_if(size_t n) {
    Buffer<uint32_t> x = differences<uint32_t>(n), y(n);
    Buffer<int> kept(1);
    double micros = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        return cub::DeviceSelect::If(scratch, bytes, x.data(), y.data(), kept.data(), count, IsOdd{});
    });
    check_odd(y, kept.to_host()[0]);
    report("cub", micros);
}
