// Sorts. Each call gets fresh keys, and the time to make them is taken off. CUB has its scratch allocated beforehand,
// and may leave its result in either buffer.
#pragma once

#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/sequence.h>

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "../sorting.hpp"
#include "vectors.cuh"

template <class Key> __global__ void sort_input_kernel(Key* keys, uint64_t* values, size_t n, uint64_t round) {
    if (size_t i = thread_index(); i < n) {
        keys[i] = Key(sort_key(round, i));
        if (values) values[i] = i;
    }
}

template <class Key, bool pairs> void cub_sort(size_t n) {
    Buffer<Key> keys[] = {Buffer<Key>(n), Buffer<Key>(n)};
    Buffer<uint64_t> values[] = {Buffer<uint64_t>(pairs ? n : 1), Buffer<uint64_t>(pairs ? n : 1)};
    cub::DoubleBuffer<Key> key(keys[0].data(), keys[1].data());
    cub::DoubleBuffer<uint64_t> value(values[0].data(), values[1].data());
    size_t bytes = 0;
    auto sort = [&](void* scratch) {
        if constexpr (pairs) ok(cub::DeviceRadixSort::SortPairs(scratch, bytes, key, value, unsigned(n)));
        else ok(cub::DeviceRadixSort::SortKeys(scratch, bytes, key, unsigned(n)));
    };
    sort(nullptr);
    Buffer<char> scratch(bytes);
    uint64_t round = 0;
    auto fill = [&] {
        sort_input_kernel<<<blocks(n, block_size), block_size>>>(key.Current(), pairs ? value.Current() : nullptr, n, ++round);
    };
    double filling = measure(fill), both = measure([&] { fill(), sort(scratch.data()); });

    std::vector<size_t> positions;
    for (size_t i = 0; i < n; i += n / 65536 + 1) positions.push_back(i);
    auto sorted = keys[key.selector].gather(positions);
    if (!std::is_sorted(sorted.begin(), sorted.end())) throw std::runtime_error("the keys are out of order");
    if (pairs) {
        auto origins = values[value.selector].gather(positions);
        for (size_t k = 0; k < sorted.size(); k++) {
            if (sorted[k] != sort_key(round, origins[k])) throw std::runtime_error("a value has left its key");
        }
    }
    report("cub", both - filling);
}

inline void sort_u32(size_t n) { cub_sort<uint32_t, false>(n); }
inline void sort_pairs_u64(size_t n) { cub_sort<uint64_t, true>(n); }

inline void sort_by(size_t n) {
    Buffer<uint32_t> keys(n);
    uint64_t round = 0;
    auto fill = [&] { sort_input_kernel<<<blocks(n, block_size), block_size>>>(keys.data(), nullptr, n, ++round); };
    double filling = measure(fill), both = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        return fill(), cub::DeviceMergeSort::StableSortKeys(scratch, bytes, keys.data(), count, cuda::std::less<>{});
    });
    auto some = keys.gather({0, n / 3, n / 2, n - 1});
    if (!std::is_sorted(some.begin(), some.end())) throw std::runtime_error("the keys are out of order");
    report("cub", both - filling);
}

__global__ void cells_kernel(uint32_t* keys, size_t n, uint32_t limit) {
    if (size_t i = thread_index(); i < n) keys[i] = uint32_t(sort_key(1, i)) % limit;
}

// The stable order of keys, or that of items in this many cells and the offset of each cell.
inline void order_keys(size_t n, uint32_t cells) {
    Buffer<uint32_t> keys(n), sorted(n), positions(n), order(n), offsets(cells + 1);
    const uint32_t limit = cells ? cells : ~0u;
    cells_kernel<<<blocks(n, block_size), block_size>>>(keys.data(), n, limit);
    double micros = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        const auto queued = thrust::cuda::par_nosync;
        const thrust::counting_iterator<uint32_t> numbers(0);
        thrust::sequence(queued, positions.data(), positions.data() + n);
        cudaError_t status = cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.data(), sorted.data(), positions.data(), order.data(), count, 0, 32 - __builtin_clz(limit));
        if (cells) thrust::lower_bound(queued, sorted.data(), sorted.data() + n, numbers, numbers + cells + 1, offsets.data());
        return status;
    });
    if (keys.gather({order.gather({n / 3})[0]}) != sorted.gather({n / 3})) throw std::runtime_error("the order is wrong");
    report("cub", micros);
}
