// Sorts. Each call gets fresh keys, and the time to make them is taken off. CUB has its scratch allocated beforehand,
// and may leave its result in either buffer.
#pragma once

#include <cub/device/device_radix_sort.cuh>

#include "../sorting.hpp"
#include "support.cuh"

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
