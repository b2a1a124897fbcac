// The keys of the sorts, as in the scoreboard.
#pragma once

#include "harness.hpp"

PORTABLE inline uint64_t sort_key(uint64_t round, size_t index) {
    return scramble(((round << 40) + index + 1) * 0x9E3779B97F4A7C15ull);
}
