// The right answer of the compaction.
#pragma once

#include "scans.hpp"

// Checks that a zeroed buffer has received the `count` odd ones of as many differences as it has elements.
template <class Buffer> void check_odd(const Buffer& kept, size_t count) {
    std::vector<uint32_t> expected(kept.size() + 1);
    size_t end = 0;
    for (size_t i = 0; i < kept.size(); i++) end += IsOdd{}(expected[end] = difference<uint32_t>(i));
    check_close("the count", count, end, 0);
    check_elements(kept, 0, [&](size_t k) { return k < end ? expected[k] : 0; });
}
