// Maps and reductions over vectors, and the fixed costs of a launch and of an allocation.
#pragma once

#include "support.hpp"

template <class T> void triad(size_t n) {
    View<T*> a("a", n), b = input<T>(0, n), c = input<T>(1, n);
    auto value = KOKKOS_LAMBDA(size_t i) { return b(i) + T(triad_scale) * c(i); };
    constexpr int width = 4;
    Groups<width> groups{n};
    auto loads_first = KOKKOS_LAMBDA(size_t group) {
        if (group == groups.whole) return groups.leftovers([&](size_t i) { a(i) = value(i); });
        T values[width];
        for (int k = 0; k < width; k++) values[k] = value(groups.element(group, k));
        for (int k = 0; k < width; k++) a(groups.element(group, k)) = values[k];
    };
    auto plain = KOKKOS_LAMBDA(size_t i) { a(i) = b(i) + T(triad_scale) * c(i); };
    compare([&] { check_and_clear(a, check_triad<T, Buffer>); }, [&] { Kokkos::parallel_for(Range(0, n), plain); },
            [&] { Kokkos::parallel_for(groups.range(), loads_first); });
}

template <class T, class Term> void sums(size_t n, Term term, void (*check)(T, size_t)) {
    T total = 0;
    compare([&] { check(total, n); }, [&] { total = plain_sum<T>(n, term); }, [&] { total = grouped_sum<T>(n, term); });
}

inline void dot(size_t n) {
    auto first = input<double>(0, n), second = input<double>(1, n);
    const double *b = first.data(), *c = second.data();
    sums<double>(n, KOKKOS_LAMBDA(size_t i) { return b[i] * c[i]; }, check_dot);
}

inline void sum_f32(size_t n) {
    auto values = input<float>(0, n);
    const float* x = values.data();
    sums<float>(n, KOKKOS_LAMBDA(size_t i) { return x[i]; }, check_total<float>);
}

inline void minloc(size_t n) {
    using Lowest = Kokkos::MinLoc<double, int64_t>;
    auto x = input<double>(0, n);
    auto visit = KOKKOS_LAMBDA(int64_t i, Lowest::value_type & best) {
        if (x(i) < best.val) best.val = x(i), best.loc = i;
    };
    Lowest::value_type found{};
    compare([&] { check_minloc({found.val, size_t(found.loc)}, n); },
            [&] { Kokkos::parallel_reduce(Range(0, n), visit, Lowest(found)); });
}

inline void launch(size_t n) {
    auto a = input<double>(0, n);
    auto increment = KOKKOS_LAMBDA(int i) { a(i) += 1.0; };
    size_t launches = 0;
    double micros = measure([&] { Kokkos::parallel_for(Range(0, n), increment), launches++; }, queued_launches);
    check_incremented(Buffer<double>{a}, launches);
    report_forms({micros});
}

inline void reduce_to_host(size_t n) {
    auto x = input<double>(0, n);
    auto add = KOKKOS_LAMBDA(int i, double& total) { total += x(i); };
    double total = 0;
    double micros = measure([&] { Kokkos::parallel_reduce(Range(0, n), add, total); }, queued_launches);
    check_total(total, n);
    report_forms({micros});
}

inline void alloc_free(size_t n) {
    auto allocate = [=] { return View<double*>("scratch", n); };
    double micros = measure(allocate, 20);
    Kokkos::deep_copy(allocate(), 1.0);
    check_elements(Buffer<double>{allocate()}, 0, [](size_t) { return 0.0; });
    report_forms({micros});
}
