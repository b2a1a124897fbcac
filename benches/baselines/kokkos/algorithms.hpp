// Scan, compaction, sort and histogram.
#pragma once

#include <Kokkos_Sort.hpp>
#include <Kokkos_StdAlgorithms.hpp>

#include "../compaction.hpp"
#include "../sorting.hpp"
#include "support.hpp"

using Words = View<uint32_t*>;

inline Words differences(size_t n) {
    Words x("x", n);
    assign(x, KOKKOS_LAMBDA(size_t i) { return difference<uint32_t>(i); });
    return x;
}

inline void scan(size_t n) {
    Words x = differences(n), y("y", n);
    auto add = KOKKOS_LAMBDA(size_t i, uint32_t & total, bool last_pass) {
        total += x(i);
        if (last_pass) y(i) = total;
    };
    compare([&] { check_and_clear(y, check_scan<uint32_t, Buffer<uint32_t>>); },
            [&] { Kokkos::parallel_scan(Range(0, n), add); },
            [&] { Kokkos::Experimental::inclusive_scan(Space(), x, y); });
}

inline void copy_odd(size_t n) {
    Words x = differences(n), y("y", n);
    size_t kept = 0;
    compare([&] { check_odd(Buffer<uint32_t>{y}, kept); },
            [&] { kept = Kokkos::Experimental::copy_if(Space(), x, y, IsOdd{}) - Kokkos::Experimental::begin(y); });
}

inline void fresh_keys(Words keys, uint64_t round) {
    assign(keys, KOKKOS_LAMBDA(size_t i) { return sort_key(round, i); });
}

// Each call gets fresh keys, and the time to make them is taken off.
inline void sort_words(size_t n) {
    Words keys("keys", n);
    uint64_t round = 0;
    double filling = measure([&] { fresh_keys(keys, ++round); });
    double both = measure([&] { fresh_keys(keys, ++round), Kokkos::sort(Space(), keys); });

    auto misplaced = KOKKOS_LAMBDA(size_t i) { return uint64_t(i > 0 && keys(i - 1) > keys(i)); };
    auto change = KOKKOS_LAMBDA(size_t i) { return scramble(keys(i)) - scramble(uint32_t(sort_key(round, i))); };
    if (plain_sum<uint64_t>(n, misplaced) != 0 || plain_sum<uint64_t>(n, change) != 0) {
        throw std::runtime_error("the keys are out of order, or are other keys");
    }
    report_forms({both - filling});
}

inline void histogram(size_t n) {
    Words words("words", n), counts("counts", 256);
    assign(words, KOKKOS_LAMBDA(size_t i) { return histogram_word(i); });
    auto count = KOKKOS_LAMBDA(size_t i) { Kokkos::atomic_add(&counts(words(i) >> 24), 1u); };
    compare([&] { check_histogram(Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), counts).data(), n); },
            [&] { Kokkos::deep_copy(Space(), counts, 0u), Kokkos::parallel_for(Range(0, n), count); });
}
