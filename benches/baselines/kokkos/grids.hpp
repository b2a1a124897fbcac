// Multi-dimensional ranges and teams. Grids have the layout that Kokkos prefers on the space, unless the workload
// names one. The stencils are symmetric, so their checks hold for either layout. Tuning means other tiles on a GPU,
// and loops along rows on a CPU.
#pragma once

#include "support.hpp"

template <unsigned rank> using Box = Kokkos::MDRangePolicy<Space, Kokkos::Rank<rank>>;
template <class Layout> using Matrix = Kokkos::View<double**, Layout, Space>;

inline void stencil2d(size_t side) {
    const int n = side;
    View<double*> out("v", side * side), in = input<double>(0, side * side);
    View<double**> v(out.data(), n, n), u(in.data(), n, n);
    auto cell = KOKKOS_LAMBDA(int i, int j) {
        v(i, j) = 0.2 * (u(i, j) + u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1));
    };
    auto line = KOKKOS_LAMBDA(int i) {
        const double *here = &u(i, 0), *above = here - n, *below = here + n;
        double* result = &v(i, 0);
        for (int j = 1; j < n - 1; j++) result[j] = 0.2 * (here[j] + above[j] + below[j] + here[j - 1] + here[j + 1]);
    };
    auto tuned = [&] {
        if (on_gpu) Kokkos::parallel_for(Box<2>({1, 1}, {n - 1, n - 1}, {64, 4}), cell);
        else Kokkos::parallel_for(Range(1, n - 1), line);
    };
    compare([&] { check_and_clear(out, [&](auto result) { check_stencil2d(result, n); }); },
            [&] { Kokkos::parallel_for(Box<2>({1, 1}, {n - 1, n - 1}), cell); }, tuned);
}

inline void stencil3d(size_t side) {
    const int n = side;
    View<double*> out("v", side * side * side), in = input<double>(0, out.size());
    View<double***> v(out.data(), n, n, n), u(in.data(), n, n, n);
    auto cell = KOKKOS_LAMBDA(int i, int j, int k) {
        double around = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);
        v(i, j, k) = 0.4 * u(i, j, k) + 0.1 * around;
    };
    auto plane = KOKKOS_LAMBDA(int i) {
        for (int j = 1; j < n - 1; j++) {
            const double *here = &u(i, j, 0), *front = &u(i - 1, j, 0), *back = &u(i + 1, j, 0);
            double* result = &v(i, j, 0);
            for (int k = 1; k < n - 1; k++) {
                result[k] = 0.4 * here[k] + 0.1 * (front[k] + back[k] + here[k - n] + here[k + n] + here[k - 1] + here[k + 1]);
            }
        }
    };
    auto tuned = [&] {
        if (on_gpu) Kokkos::parallel_for(Box<3>({1, 1, 1}, {n - 1, n - 1, n - 1}, {128, 1, 2}), cell);
        else Kokkos::parallel_for(Range(1, n - 1), plane);
    };
    compare([&] { check_and_clear(out, [&](auto result) { check_stencil3d(result, n); }); },
            [&] { Kokkos::parallel_for(Box<3>({1, 1, 1}, {n - 1, n - 1, n - 1}), cell); }, tuned);
}

inline void norm2d(size_t side) {
    const int n = side;
    auto flat = input<double>(0, side * side);
    View<double**> u(flat.data(), n, n);
    auto add = KOKKOS_LAMBDA(int i, int j, double& total) { total += u(i, j) * u(i, j); };
    const double* cells = flat.data();
    auto square = KOKKOS_LAMBDA(size_t c) { return cells[c] * cells[c]; };
    double norm = 0;
    compare([&] { check_norm(norm, flat.size()); }, [&] { Kokkos::parallel_reduce(Box<2>({0, 0}, {n, n}), add, norm); },
            [&] { norm = grouped_sum<double>(flat.size(), square); });
}

inline void layout_copy(size_t side) {
    const int n = side;
    View<double*> out("v", side * side), in = input<double>(0, side * side);
    Matrix<Kokkos::LayoutLeft> v(out.data(), n, n);
    Matrix<Kokkos::LayoutRight> u(in.data(), n, n);
    auto cell = KOKKOS_LAMBDA(int i, int j) { v(i, j) = u(i, j); };
    // On every space, the inner loop follows the output.
    using Columns = Kokkos::MDRangePolicy<Space, Kokkos::Rank<2, Kokkos::Iterate::Left, Kokkos::Iterate::Left>>;
    constexpr int tile = on_gpu ? 16 : 32;
    compare([&] { check_and_clear(out, [&](auto result) { check_transposed(result, n); }); },
            [&] { Kokkos::deep_copy(Space(), v, u); },
            [&] { Kokkos::parallel_for(Columns({0, 0}, {n, n}, {tile, tile}), cell); });
}

inline void gemv(size_t side) {
    using Teams = Kokkos::TeamPolicy<Space>;
    const int n = side;
    View<double*> y("y", n), entries = input<double>(0, side * side), x = input<double>(1, n);
    Matrix<Kokkos::LayoutRight> a(entries.data(), n, n);
    auto row = KOKKOS_LAMBDA(const Teams::member_type& team) {
        int i = team.league_rank();
        double sum;
        Kokkos::parallel_reduce(Kokkos::TeamThreadRange(team, n), [&](int j, double& total) { total += a(i, j) * x(j); }, sum);
        Kokkos::single(Kokkos::PerTeam(team), [&] { y(i) = sum; });
    };
    auto line = KOKKOS_LAMBDA(size_t i) {
        const double *left = &a(i, 0), *right = x.data();
        y(i) = line_sum<double>(0, n, [=](size_t j) { return left[j] * right[j]; });
    };
    auto check = [&] { check_and_clear(y, [&](auto result) { check_gemv(result, n); }); };
    auto plain = [&] { Kokkos::parallel_for(Teams(n, Kokkos::AUTO), row); };
    if (on_gpu) compare(check, plain);
    else compare(check, plain, [&] { Kokkos::parallel_for(Range(0, n), line); });
}
