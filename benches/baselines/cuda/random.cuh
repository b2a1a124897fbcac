// Random fills through cuRAND and by hand, and Monte Carlo sums that stay on the device.
#pragma once

#include <curand.h>
#include <curand_kernel.h>

#include "../random.hpp"
#include "support.cuh"

inline void ok(curandStatus_t status) {
    if (status != CURAND_STATUS_SUCCESS) throw std::runtime_error("cuRAND: error " + std::to_string(status));
}

constexpr uint64_t golden = 0x9E3779B97F4A7C15;

__global__ void curand_words_kernel(uint32_t* words) {
    size_t i = thread_index();
    curandStatePhilox4_32_10_t state;
    curand_init(3 * i * golden, (3 * i + 1) * golden, (3 * i + 2) * golden, &state);
    for (int k = 0; k < 9; k++) words[9 * i + k] = curand(&state);
}

// The conformance case `philox_matches_curand` expects the same digest of the same streams from Granum.
inline void check_curand_streams() {
    Buffer<uint32_t> words(9 * 16 * block_size);
    curand_words_kernel<<<16, block_size>>>(words.data());
    uint64_t digest = 0;
    for (uint32_t word : words.to_host()) digest = (digest + word) * golden;
    if (digest != 0xbb670e7faed3a0b3) throw std::runtime_error("cuRAND's device Philox has other words than Granum's");
}

constexpr size_t packs_per_thread = 4;

template <class Pack, class Convert> __global__ void fill_kernel(Pack* out, uint64_t seed, Convert convert) {
    size_t first = size_t(blockIdx.x) * block_size * packs_per_thread + threadIdx.x;
#pragma unroll
    for (size_t k = 0; k < packs_per_thread; k++) {
        out[first + k * block_size] = convert(philox(first + k * block_size, 0, seed));
    }
}

// The buffer is padded to whole blocks, which spares the kernel a test.
template <class T, class Convert, class Generate>
void fill(size_t n, Moments moments, Convert convert, Generate generate) {
    size_t per_block = block_size * packs_per_thread * 16 / sizeof(T);
    unsigned grid = blocks(n, per_block);
    {
        Buffer<T> out(grid * per_block);
        auto* packs = reinterpret_cast<decltype(convert(Block{}))*>(out.data());
        double micros = measure([&] { fill_kernel<<<grid, block_size>>>(packs, random_seed, convert); });
        check_moments(out, n, moments);
        report(hand_written, micros);
    }
    Buffer<T> out(n + n % 2);
    curandGenerator_t generator;
    ok(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    double micros = measure([&] { ok(generate(generator, out.data(), out.size())); });
    ok(curandDestroyGenerator(generator));
    check_moments(out, n, moments);
    report("curand", micros);
}

struct ToWords {
    __device__ uint4 operator()(Block words) const { return {words.x, words.y, words.z, words.w}; }
};

struct ToUniform {
    __device__ double2 operator()(Block words) const {
        return {unit(joined(words.x, words.y)), unit(joined(words.z, words.w))};
    }
};

struct ToNormal {
    __device__ double2 operator()(Block words) const {
        double2 uniform = ToUniform{}(words);
        double radius = sqrt(-2 * log(1 - uniform.x)), sine, cosine;
        sincospi(2 * uniform.y, &sine, &cosine);
        return {radius * cosine, radius * sine};
    }
};

inline void fill_u32(size_t n) {
    check_curand_streams();
    fill<uint32_t>(n, word_moments, ToWords{}, curandGenerate);
}

inline void fill_uniform(size_t n) { fill<double>(n, uniform_moments, ToUniform{}, curandGenerateUniformDouble); }

inline void fill_normal(size_t n) {
    fill<double>(n, normal_moments, ToNormal{}, [](curandGenerator_t generator, double* out, size_t count) {
        return curandGenerateNormalDouble(generator, out, count, 0, 1);
    });
}

// Stores the hits of each warp. A thread takes `each` indices.
template <unsigned each, bool long_runs> __global__ void hits_kernel(unsigned* warps, size_t n, uint64_t seed) {
    size_t first = size_t(blockIdx.x) * block_size * each;
    auto hits_of = [=](size_t i) { return long_runs ? xoshiro_hits(i, seed) : philox_hit(i, seed); };
    unsigned hits = 0;
    if (first + block_size * each <= n) {
        for (unsigned k = 0; k < each; k++) hits += hits_of(first + k * block_size + threadIdx.x);
    } else {
        for (size_t i = first + threadIdx.x; i < n; i += block_size) hits += hits_of(i);
    }
    for (int distance = 16; distance > 0; distance /= 2) hits += __shfl_down_sync(~0u, hits, distance);
    if (threadIdx.x % 32 == 0) warps[thread_index() / 32] = hits;
}

template <size_t throws> void mc_pi(size_t n) {
    constexpr unsigned each = throws == 1 ? 32 : 1;
    unsigned grid = blocks(n / throws, block_size * each);
    Buffer<unsigned> warps(grid * (block_size / 32));
    double micros = measure([&] {
        hits_kernel<each, (throws > 1)><<<grid, block_size>>>(warps.data(), n / throws, random_seed);
    });
    uint64_t hits = 0;
    for (unsigned part : warps.to_host()) hits += part;
    check_hits(hits, n / throws * throws);
    report(hand_written, micros);
}

typedef curandStatePhilox4_32_10_t Philox;
constexpr size_t draws_per_thread = 32;

template <class T, class Draw> __global__ void draws_kernel(T* out, size_t n, uint64_t seed, Draw draw) {
    Philox state;
    curand_init(seed, thread_index(), 0, &state);
    size_t i = size_t(blockIdx.x) * block_size * draws_per_thread + threadIdx.x;
    for (size_t k = 0; k < draws_per_thread && i < n; k++, i += block_size) out[i] = draw(&state);
}

// A distribution through cuRAND's device functions.
template <class T, class Draw> void draws(size_t n, Moments moments, Draw draw) {
    Buffer<T> out(n);
    unsigned grid = blocks(n, block_size * draws_per_thread);
    double micros = measure([&] { draws_kernel<<<grid, block_size>>>(out.data(), n, random_seed, draw); });
    check_moments(out, n, moments);
    report("curand", micros);
}

// The method of Marsaglia and Tsang, for a shape of at least 1.
__device__ inline double draw_gamma(Philox* state, double shape) {
    for (const double d = shape - 1.0 / 3, c = 1 / sqrt(9 * d);;) {
        double z = curand_normal_double(state), u = curand_uniform_double(state), root = 1 + c * z, v = root * root * root;
        if (v > 0 && (u < 1 - 0.0331 * z * z * z * z || log(u) < z * z / 2 + d * (1 - v + log(v)))) return d * v;
    }
}

#define DISTRIBUTION(name, T, mean, variance, draw) \
    inline void name(size_t n) { draws<T>(n, {mean, variance}, [] __device__(Philox* state) { return draw; }); }
DISTRIBUTION(fill_integers, uint32_t, 499.5, 83333.25, __umulhi(curand(state), 1000))
DISTRIBUTION(fill_range_f32, float, 2.0, 1.0 / 3, 1 + 2 * curand_uniform(state))
DISTRIBUTION(fill_normal_f32, float, 1.0, 4.0, 1 + 2 * curand_normal(state))
DISTRIBUTION(fill_bernoulli, uint8_t, 0.3, 0.21, curand_uniform(state) <= 0.3f)
DISTRIBUTION(fill_exponential, double, 0.5, 0.25, -log(curand_uniform_double(state)) / 2)
DISTRIBUTION(fill_log_normal, double, 1.031743, 0.068654, curand_log_normal_double(state, 0, 0.25))
DISTRIBUTION(fill_gamma, double, 5.0, 10.0, 2 * draw_gamma(state, 2.5))
DISTRIBUTION(fill_poisson_4, uint64_t, 4.0, 4.0, curand_poisson(state, 4))
DISTRIBUTION(fill_poisson_90, uint64_t, 90.0, 90.0, curand_poisson(state, 90))
