// The generators and the checks of the random workloads. A check allows six standard deviations.
#pragma once

#include "harness.hpp"

constexpr uint64_t random_seed = 2011;
// The points that one index of mc_pi_64 throws.
constexpr size_t throws_each = 64;

struct alignas(16) Block {
    uint32_t x, y, z, w;
};

// nvcc would spend a second instruction on the plain product.
PORTABLE inline uint64_t wide_mul(uint32_t a, uint32_t b) {
#ifdef __CUDA_ARCH__
    return uint64_t(__umulhi(a, b)) << 32 | a * b;
#else
    return uint64_t(a) * b;
#endif
}

// Philox4x32-10: Salmon, Moraes, Dror and Shaw, SC11.
PORTABLE inline Block philox(uint64_t number, uint64_t stream, uint64_t seed) {
    uint32_t x = number, y = number >> 32, z = stream, w = stream >> 32, first = seed, second = seed >> 32;
#ifndef __CUDACC__
#pragma GCC unroll 10
#endif
    for (int round = 0; round < 10; round++) {
        uint64_t p = wide_mul(x, 0xD2511F53), q = wide_mul(z, 0xCD9E8D57);
        x = uint32_t(q >> 32) ^ y ^ first;
        z = uint32_t(p >> 32) ^ w ^ second;
        y = q;
        w = p;
        first += 0x9E3779B9;
        second += 0xBB67AE85;
    }
    return {x, y, z, w};
}

PORTABLE inline uint64_t joined(uint32_t low, uint32_t high) { return uint64_t(high) << 32 | low; }

PORTABLE inline double unit(uint64_t bits) { return double(int64_t(bits >> 11)) * 0x1p-53; }

PORTABLE inline bool hit(uint64_t first, uint64_t second) {
    double x = unit(first), y = unit(second);
    return x * x + y * y < 1;
}

// One point from the start of a Philox stream.
PORTABLE inline unsigned philox_hit(uint64_t stream, uint64_t seed) {
    Block words = philox(0, stream, seed);
    return hit(joined(words.x, words.y), joined(words.z, words.w));
}

// Xoshiro256++: Blackman and Vigna, 2021.
struct Xoshiro {
    uint64_t a, b, c, d;

    PORTABLE Xoshiro(uint64_t stream, uint64_t seed) {
        Block low = philox(0, stream, seed), high = philox(1, stream, seed);
        a = joined(low.x, low.y), b = joined(low.z, low.w), c = joined(high.x, high.y), d = joined(high.z, high.w);
    }

    PORTABLE uint64_t next() {
        uint64_t sum = a + d, result = (sum << 23 | sum >> 41) + a, shifted = b << 17;
        c ^= a, d ^= b, b ^= c, a ^= d, c ^= shifted;
        d = d << 45 | d >> 19;
        return result;
    }
};

PORTABLE inline unsigned xoshiro_hits(uint64_t stream, uint64_t seed) {
    Xoshiro generator(stream, seed);
    unsigned hits = 0;
    for (unsigned k = 0; k < throws_each; k++) {
        uint64_t first = generator.next();
        hits += hit(first, generator.next());
    }
    return hits;
}

struct Moments {
    double mean, variance;
};
constexpr Moments word_moments{0x1p31, 0x1p64 / 12}, uniform_moments{0.5, 1.0 / 12}, normal_moments{0, 1};

// Checks the first `n` elements of a buffer, as `check_moments` in the scoreboard does.
template <class Buffer> void check_moments(const Buffer& buffer, size_t n, Moments expected) {
    std::vector<size_t> positions(std::min<size_t>(n, 1 << 16));
    for (size_t k = 1; k < positions.size(); k++) positions[k] = k * (n - 1) / (positions.size() - 1);
    double sum = 0, squares = 0, count = positions.size();
    for (double value : buffer.gather(positions)) {
        double score = (value - expected.mean) / std::sqrt(expected.variance);
        sum += score, squares += score * score;
    }
    check_close("the mean score", sum / count, 0, 6 / std::sqrt(count));
    check_close("the mean squared score", squares / count, 1, 6 * std::sqrt(2 / count) + 36 / count);
}

inline void check_hits(uint64_t hits, size_t n) {
    check_close("the number of hits", hits, M_PI_4 * n, 6 * std::sqrt(M_PI_4 * (1 - M_PI_4) * n));
}
