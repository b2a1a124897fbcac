// The inputs and right answers of the scans and the compaction, as in `workloads/scans.rs`.
#pragma once

#include <type_traits>

#include "harness.hpp"

// Random values whose differences are exact.
template <class T> PORTABLE T level(size_t i) {
    if constexpr (std::is_integral_v<T>) return T(scramble(i + 1));
    else return noise(0, i);
}

template <class T> PORTABLE T difference(size_t i) { return level<T>(i + 1) - level<T>(i); }

template <class T, class Buffer> void check_scan(const Buffer& sums) {
    check_elements(sums, 1e-9, [](size_t i) { return T(level<T>(i + 1) - level<T>(0)); });
}

struct IsOdd {
    PORTABLE bool operator()(uint32_t word) const { return word & 1; }
};
