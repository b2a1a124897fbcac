// What the C++ and CUDA peers share: inputs, timing, checks and the command line.
//
// A peer program runs as `PROGRAM WORKLOAD N`, where N is the length of a vector or the side of a grid. It prints one
// line `peer,microseconds` for each of its ways to do the workload, after checking that way's result. It prints
// nothing for a workload that it lacks, and fails on a wrong result. Inputs and timing follow the same rules as
// `inputs.rs` and `timing.rs` in the scoreboard.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <limits>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#ifdef __CUDACC__
#define PORTABLE __host__ __device__
#else
#define PORTABLE
#endif

using std::size_t;

// The SplitMix64 finaliser.
PORTABLE inline uint64_t scramble(uint64_t word) {
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9ull;
    word = (word ^ (word >> 27)) * 0x94D049BB133111EBull;
    return word ^ (word >> 31);
}

// Element `index` of input number `stream`: uniform in (-1, 1) and never zero.
PORTABLE inline double noise(uint64_t stream, size_t index) {
    uint64_t bits = scramble(((stream << 48) + index + 1) * 0x9E3779B97F4A7C15ull);
    return double(int64_t((bits >> 11) | 1)) * 0x1p-52 - 1.0;
}

// Median microseconds per call of `work`. A sample is at least `batch` calls and then one `fence`.
template <class Work, class Fence> double median_micros(size_t batch, Work work, Fence fence) {
    constexpr double shortest_sample = 100, warm_up = 20e3, budget = 50e3;
    constexpr size_t fewest_samples = 5, most_samples = 201;
    using Clock = std::chrono::steady_clock;
    auto since = [](Clock::time_point start) {
        return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
    };
    auto sample = [&] {
        auto start = Clock::now();
        for (size_t call = 0; call < batch; call++) {
            work();
            // Keeps the compiler from merging calls that compute the same thing.
            asm volatile("" ::: "memory");
        }
        fence();
        return since(start);
    };

    sample();
    for (auto start = Clock::now(); since(start) < warm_up;) {
        if (sample() < shortest_sample) batch *= 2;
    }
    std::vector<double> samples;
    auto start = Clock::now();
    while (samples.size() < fewest_samples || (samples.size() < most_samples && since(start) < budget)) {
        samples.push_back(sample());
    }
    std::sort(samples.begin(), samples.end());
    return samples[samples.size() / 2] / double(batch);
}

inline void report(const char* peer, double micros) { std::printf("%s,%.6f\n", peer, micros); }

// The most that a few operations on values near 1 can lose.
template <class T> constexpr double rounding = 8 * std::numeric_limits<T>::epsilon();

inline void check_close(const std::string& what, double actual, double expected, double tolerance) {
    if (std::abs(actual - expected) <= tolerance) return;
    char values[80];
    std::snprintf(values, sizeof values, " is %.17g, expected %.17g", actual, expected);
    throw std::runtime_error(what + values);
}

// Compares up to `probes` elements of `buffer`, spread from its first to its last, with `expected(position)`.
template <class Buffer, class Expected>
void check_elements(const Buffer& buffer, double tolerance, Expected expected, size_t probes = 1 << 16) {
    probes = std::min(probes, buffer.size());
    std::vector<size_t> positions(probes);
    for (size_t k = 1; k < probes; k++) positions[k] = k * (buffer.size() - 1) / (probes - 1);
    auto values = buffer.gather(positions);
    for (size_t k = 0; k < probes; k++) {
        check_close("element " + std::to_string(positions[k]), values[k], expected(positions[k]), tolerance);
    }
}

// Folds `term(0)` to `term(n - 1)` with `combine`, on all cores.
template <class Value, class Term, class Combine> Value fold(size_t n, Value identity, Term term, Combine combine) {
    size_t parts = std::clamp<size_t>(std::thread::hardware_concurrency(), 1, 16);
    std::vector<std::future<Value>> partials;
    for (size_t part = 0; part < parts; part++) {
        partials.push_back(std::async(std::launch::async, [=] {
            Value partial = identity;
            for (size_t i = n * part / parts; i < n * (part + 1) / parts; i++) partial = combine(partial, term(i));
            return partial;
        }));
    }
    for (auto& partial : partials) identity = combine(identity, partial.get());
    return identity;
}

// Compares `actual` with the sum of `n` terms below 1 in magnitude, allowing for rounding in any order of addition.
template <class T, class Term> void check_sum(T actual, size_t n, Term term) {
    double expected = fold(n, 0.0, term, std::plus<double>());
    double root = std::sqrt(double(n));
    check_close("the sum", actual, expected, 0.5 * rounding<T> * root * (std::abs(expected) + root));
}

using Workloads = std::map<std::string, void (*)(size_t)>;

// The body of a peer program's `main`.
inline int run_peer(int argc, char** argv, const Workloads& workloads) {
    try {
        if (argc != 3) throw std::runtime_error("expected the arguments WORKLOAD N");
        auto workload = workloads.find(argv[1]);
        if (workload != workloads.end()) workload->second(std::stoull(argv[2]));
        return EXIT_SUCCESS;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return EXIT_FAILURE;
    }
}
