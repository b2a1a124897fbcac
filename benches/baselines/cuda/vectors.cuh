// Streaming workloads. Their reductions leave the result on the device, which spares them a transfer that Granum pays.
#pragma once

#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/version.cuh>

#include "support.cuh"

// As many elements as one load instruction can fetch.
template <class T> struct alignas(16) Pack {
    static constexpr size_t width = 16 / sizeof(T);
    T lanes[width];
};

template <class T>
__global__ void triad_kernel(T* __restrict__ a, const T* __restrict__ b, const T* __restrict__ c, size_t n) {
    constexpr size_t width = Pack<T>::width;
    size_t pack = thread_index();
    if ((pack + 1) * width <= n) {
        Pack<T> sum = reinterpret_cast<const Pack<T>*>(b)[pack], scaled = reinterpret_cast<const Pack<T>*>(c)[pack];
        for (size_t lane = 0; lane < width; lane++) sum.lanes[lane] += T(triad_scale) * scaled.lanes[lane];
        reinterpret_cast<Pack<T>*>(a)[pack] = sum;
    } else {
        for (size_t i = pack * width; i < n; i++) a[i] = b[i] + T(triad_scale) * c[i];
    }
}

template <class T> void triad(size_t n) {
    Buffer<T> a(n), b = input<T>(0, n), c = input<T>(1, n);
    unsigned grid = blocks(n, block_size * Pack<T>::width);
    double micros = measure([&] { triad_kernel<<<grid, block_size>>>(a.data(), b.data(), c.data(), n); });
    check_triad(a);
    report(hand_written, micros);
}

constexpr size_t terms_per_thread = 16;

// Adds all terms to `*total`, and clears `*next_total` so that the next launch needs no memset.
template <class Term> __global__ void sum_kernel(Term term, size_t n, double* total, double* next_total) {
    constexpr size_t per_warp = 32 * terms_per_thread;
    unsigned lane = threadIdx.x % 32;
    size_t begin = thread_index() / 32 * per_warp;
    double sum = 0;
    if (begin + per_warp <= n) {
#pragma unroll 8
        for (size_t k = 0; k < terms_per_thread; k++) sum += term(begin + 32 * k + lane);
    } else {
        for (size_t i = begin + lane; i < n; i += 32) sum += term(i);
    }
    sum = warp_sum(sum);

    __shared__ double warps[block_size / 32];
    if (lane == 0) warps[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x != 0) return;
    for (unsigned warp = 1; warp < block_size / 32; warp++) sum += warps[warp];
    atomicAdd(total, sum);
    if (blockIdx.x == 0) *next_total = 0;
}

template <class Term> void hand_written_sum(Term term, size_t n, void (*check)(double, size_t)) {
    Buffer<double> totals(2);
    size_t slot = 0;
    unsigned grid = blocks(n, block_size * terms_per_thread);
    double micros = measure([&] {
        slot = 1 - slot;
        sum_kernel<<<grid, block_size>>>(term, n, totals.data() + slot, totals.data() + 1 - slot);
    });
    check(totals.to_host()[slot], n);
    report(hand_written, micros);
}

// Times `call(scratch, scratch_bytes, count)`, a CUB algorithm over `n` elements. CUB is fastest with 32-bit counts.
template <class Call> double measure_cub(size_t n, Call call) {
    if (n > size_t(std::numeric_limits<int>::max())) throw std::runtime_error("the CUB peer needs a size below 2^31");
    size_t bytes = 0;
    ok(call(nullptr, bytes, int(n)));
    Buffer<char> scratch(bytes);
    return measure([&] { ok(call(scratch.data(), bytes, int(n))); });
}

template <class T, class Iterator> void cub_sum(Iterator terms, size_t n, void (*check)(T, size_t)) {
    Buffer<T> total(1);
    double micros = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
        return cub::DeviceReduce::Sum(scratch, bytes, terms, total.data(), count);
    });
    check(total.to_host()[0], n);
    report("cub", micros);
}

struct ProductAt {
    const double *b, *c;
    __device__ double operator()(size_t i) const { return __ldg(b + i) * __ldg(c + i); }
};

inline void dot(size_t n) {
    auto b = input<double>(0, n), c = input<double>(1, n);
    hand_written_sum(ProductAt{b.data(), c.data()}, n, check_dot);
}

inline void sum_f32(size_t n) {
    auto x = input<float>(0, n);
    cub_sum<float>(x.data(), n, check_total<float>);
}

struct Square {
    PORTABLE double operator()(double x) const { return x * x; }
};

struct SquareAt {
    const double* u;
    __device__ double operator()(size_t i) const { return Square{}(__ldg(u + i)); }
};

// The grid is contiguous, so the fastest reduction over it is a flat one.
inline void norm2d(size_t n) {
    auto u = input<double>(0, n * n);
    hand_written_sum(SquareAt{u.data()}, u.size(), check_norm);
    cub_sum<double>(thrust::make_transform_iterator(u.data(), Square{}), u.size(), check_norm);
}

inline void minloc(size_t n) {
    auto x = input<double>(0, n);
    Buffer<cub::KeyValuePair<int, double>> best(1);
    double micros = measure_cub(n, [&](void* scratch, size_t& bytes, int count) {
#if CUB_VERSION >= 200800
        return cub::DeviceReduce::ArgMin(scratch, bytes, x.data(), &best.data()->value, &best.data()->key, count);
#else
        return cub::DeviceReduce::ArgMin(scratch, bytes, x.data(), best.data(), count);
#endif
    });
    auto found = best.to_host()[0];
    check_minloc({found.value, size_t(found.key)}, n);
    report("cub", micros);
}
