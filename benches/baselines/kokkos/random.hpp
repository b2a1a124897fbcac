// Random fills and Monte Carlo, with Kokkos's pool of generators.
#pragma once

#include <Kokkos_Random.hpp>

#include "../random.hpp"
#include "support.hpp"

using Pool = Kokkos::Random_XorShift64_Pool<Space>;
using Generator = Pool::generator_type;

// Takes a generator from the pool once for many elements.
template <class T, class Draw> void draw_groups(View<T*> x, Pool pool, Draw draw) {
    constexpr int width = 64;
    Groups<width> groups{x.size()};
    auto fill = KOKKOS_LAMBDA(size_t group) {
        Generator generator = pool.get_state();
        if (group == groups.whole) groups.leftovers([&](size_t i) { x(i) = draw(generator); });
        else for (int k = 0; k < width; k++) x(groups.element(group, k)) = draw(generator);
        pool.free_state(generator);
    };
    Kokkos::parallel_for(groups.range(), fill);
}

template <class T, class Plain, class Draw> void fills(size_t n, Moments moments, Plain plain, Draw draw) {
    View<T*> x("x", n);
    Pool pool(random_seed);
    compare([&] { check_and_clear(x, [&](auto result) { check_moments(result, n, moments); }); },
            [&] { plain(x, pool); }, [&] { draw_groups(x, pool, draw); });
}

inline void fill_u32(size_t n) {
    fills<uint32_t>(n, word_moments, [](auto x, Pool pool) { Kokkos::fill_random(Space(), x, pool, UINT32_MAX); },
                    KOKKOS_LAMBDA(Generator & generator) { return generator.urand(); });
}

inline void fill_uniform(size_t n) {
    fills<double>(n, uniform_moments, [](auto x, Pool pool) { Kokkos::fill_random(Space(), x, pool, 1.0); },
                  KOKKOS_LAMBDA(Generator & generator) { return generator.drand(); });
}

// Kokkos has no fill for normals, so the plain form draws one for each index.
inline void draw_normals(View<double*> x, Pool pool) {
    auto fill = KOKKOS_LAMBDA(int64_t i) {
        Generator generator = pool.get_state();
        x(i) = generator.normal();
        pool.free_state(generator);
    };
    Kokkos::parallel_for(Range(0, x.size()), fill);
}

inline void fill_normal(size_t n) {
    fills<double>(n, normal_moments, draw_normals, KOKKOS_LAMBDA(Generator & generator) { return generator.normal(); });
}

template <size_t throws> void mc_pi(size_t n) {
    Pool pool(random_seed);
    auto count = KOKKOS_LAMBDA(size_t, int64_t & total) {
        Generator generator = pool.get_state();
        int inside = 0;
        for (int k = 0; k < int(throws); k++) {
            double x = generator.drand(), y = generator.drand();
            inside += x * x + y * y < 1;
        }
        pool.free_state(generator);
        total += inside;
    };
    int64_t hits = 0;
    compare([&] { check_hits(hits, n / throws * throws); },
            [&] { Kokkos::parallel_reduce(Range(0, n / throws), count, hits); });
}
