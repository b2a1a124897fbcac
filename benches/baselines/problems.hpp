// The constants and right answers of the workloads, for the C++ and CUDA peers. Operand k of a workload is noise
// stream k, and grids are row-major.
#pragma once

#include "harness.hpp"

constexpr double triad_scale = 0.4;
constexpr size_t queued_launches = 1000;
constexpr float nbody_softening = 0.01f;

template <class T, template <class> class Buffer> void check_triad(const Buffer<T>& a) {
    check_elements(a, rounding<T>, [](size_t i) { return noise(0, i) + triad_scale * noise(1, i); });
}

template <class T> void check_total(T total, size_t n) {
    check_sum(total, n, [](size_t i) { return double(T(noise(0, i))); });
}

inline void check_dot(double dot, size_t n) {
    check_sum(dot, n, [](size_t i) { return noise(0, i) * noise(1, i); });
}

inline void check_norm(double norm, size_t n) {
    check_sum(norm, n, [](size_t i) { return noise(0, i) * noise(0, i); });
}

// A value and its index.
struct Located {
    double value = std::numeric_limits<double>::infinity();
    size_t index = 0;
};

// The smaller value, and of equal values the one with the lower index.
inline Located lower(Located a, Located b) {
    return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a;
}

inline void check_minloc(Located actual, size_t n) {
    Located expected = fold(n, Located{}, [](size_t i) { return Located{noise(0, i), i}; }, lower);
    check_close("the minimum", actual.value, expected.value, 0);
    check_close("the minimum's index", double(actual.index), double(expected.index), 0);
}

// Checks a stencil that writes the interior of a zeroed grid with `rank` axes of length `n`.
template <class Buffer> void check_stencil(const Buffer& out, size_t n, int rank, double centre, double neighbour) {
    check_elements(out, rounding<double>, [=](size_t cell) {
        double value = centre * noise(0, cell);
        size_t stride = 1;
        for (int axis = 0; axis < rank; axis++, stride *= n) {
            size_t coordinate = cell / stride % n;
            if (coordinate == 0 || coordinate == n - 1) return 0.0;
            value += neighbour * (noise(0, cell - stride) + noise(0, cell + stride));
        }
        return value;
    });
}

template <class Buffer> void check_stencil2d(const Buffer& out, size_t n) { check_stencil(out, n, 2, 0.2, 0.2); }

template <class Buffer> void check_stencil3d(const Buffer& out, size_t n) { check_stencil(out, n, 3, 0.4, 0.1); }

template <class Buffer> void check_transposed(const Buffer& out, size_t n) {
    check_elements(out, 0, [=](size_t cell) { return noise(0, cell % n * n + cell / n); });
}

// Checks that `a` is stream 0 with 1 added `launches` times.
template <class Buffer> void check_incremented(const Buffer& a, size_t launches) {
    check_elements(a, 1e-6, [=](size_t i) { return noise(0, i) + double(launches); });
}

PORTABLE inline uint32_t histogram_word(size_t i) { return uint32_t((noise(0, i) + 1.0) * 0x1p31); }

// Checks how many of `n` words have each top byte.
inline void check_histogram(const uint32_t* counts, size_t n) {
    uint32_t expected[256] = {};
    for (size_t i = 0; i < n; i++) expected[histogram_word(i) >> 24]++;
    for (int bin = 0; bin < 256; bin++) check_close("count " + std::to_string(bin), counts[bin], expected[bin], 0);
}

// The mass of body `i` of `n`. Coordinate k of a body is noise stream k.
PORTABLE inline double nbody_mass(size_t i, size_t n) { return (1.0 + 0.5 * noise(3, i)) / double(n); }

// Checks accelerations stored as `n` rows of three components.
template <class Buffer> void check_nbody(const Buffer& accelerations, size_t n) {
    auto component = [=](size_t position) {
        size_t i = position / 3;
        double total = 0;
        for (size_t j = 0; j < n; j++) {
            double offset[3], square = nbody_softening;
            for (int axis = 0; axis < 3; axis++) {
                offset[axis] = noise(axis, j) - noise(axis, i);
                square += offset[axis] * offset[axis];
            }
            total += offset[position % 3] * nbody_mass(j, n) / (square * std::sqrt(square));
        }
        return total;
    };
    check_elements(accelerations, 1e-4, component, 48);
}

// About a millisecond of dependent integer operations.
inline uint32_t heavy_work(size_t i) {
    uint64_t word = i + 1;
    for (int round = 0; round < 250000; round++) word = scramble(word);
    return uint32_t(word);
}

template <class Buffer> void check_gemv(const Buffer& y, size_t n) {
    auto row = [=](size_t i) {
        double total = 0;
        for (size_t j = 0; j < n; j++) total += noise(0, i * n + j) * noise(1, j);
        return total;
    };
    check_elements(y, 1e-9, row, 256);
}

constexpr size_t sparse_points = 27;

// The column of entry `k` in the matrix that joins each cell of a periodic grid of side `n` to those around it.
PORTABLE inline size_t sparse_column(size_t n, size_t k) {
    size_t cell = k / sparse_points, point = k % sparse_points, column = 0;
    for (size_t stride = 1; stride < n * n * n; stride *= n, point /= 3) column += (cell / stride + n + point % 3 - 1) % n * stride;
    return column;
}

template <class Buffer> void check_spmv(const Buffer& y, size_t n) {
    check_elements(y, 1e-12, [=](size_t i) {
        double total = 0;
        for (size_t k = sparse_points * i; k < sparse_points * (i + 1); k++) total += noise(0, k) * noise(1, sparse_column(n, k));
        return total;
    });
}
