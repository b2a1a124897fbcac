// Fifty steps of conjugate gradients from their start, on a cube with zeros around it and a right-hand side of 1.
#pragma once

#include "support.hpp"

constexpr int cg_steps = 50;

struct Solver {
    int side, cells = side * side * side;
    View<double*> x{"x", size_t(cells)}, r{"r", x.size()}, p{"p", x.size()}, ap{"ap", x.size()};
};

// The Laplacian of `u` at cell `k` of a line of the cube.
KOKKOS_INLINE_FUNCTION double laplacian(const View<double*>& u, int side, int line, int k) {
    int plane = side * side, c = line * side + k, j = line % side;
    double sum = 6 * u(c);
    if (k != 0) sum -= u(c - 1);
    if (k != side - 1) sum -= u(c + 1);
    if (j != 0) sum -= u(c - side);
    if (j != side - 1) sum -= u(c + side);
    if (c >= plane) sum -= u(c - plane);
    if (c < plane * (side - 1)) sum -= u(c + plane);
    return sum;
}

template <class Scalar> void start(const Solver& solver, Scalar&& rr) {
    auto x = solver.x, r = solver.r, p = solver.p;
    auto reset = KOKKOS_LAMBDA(int c, double& total) { x(c) = 0, total += r(c) = p(c) = 1; };
    Kokkos::parallel_reduce(Range(0, solver.cells), reset, rr);
}

// Five launches a step, and two scalars that come to the host. Gives the squared residual.
inline double plain_solve(const Solver& solver) {
    auto x = solver.x, r = solver.r, p = solver.p, ap = solver.ap;
    int side = solver.side;
    Range all(0, solver.cells);
    double rr;
    start(solver, rr);
    for (int step = 0; step < cg_steps; step++) {
        double pap, before = rr;
        Kokkos::parallel_for(all, KOKKOS_LAMBDA(int c) { ap(c) = laplacian(p, side, c / side, c % side); });
        Kokkos::parallel_reduce(all, KOKKOS_LAMBDA(int c, double& total) { total += p(c) * ap(c); }, pap);
        double alpha = rr / pap;
        Kokkos::parallel_for(all, KOKKOS_LAMBDA(int c) { x(c) += alpha * p(c), r(c) -= alpha * ap(c); });
        Kokkos::parallel_reduce(all, KOKKOS_LAMBDA(int c, double& total) { total += r(c) * r(c); }, rr);
        double beta = rr / before;
        Kokkos::parallel_for(all, KOKKOS_LAMBDA(int c) { p(c) = r(c) + beta * p(c); });
    }
    return rr;
}

// Three launches a step, with the scalars in views. An index has a cell on a GPU, and a line on a CPU. The steps are
// even in number, so the squared residual ends in the view that came as `rr`.
inline void fused_solve(const Solver& solver, View<double> rr, View<double> next, View<double> pap) {
    auto x = solver.x, r = solver.r, p = solver.p, ap = solver.ap;
    int side = solver.side;
    Range pieces(0, on_gpu ? solver.cells : side * side);
    start(solver, rr);
    for (int step = 0; step < cg_steps; step++, std::swap(rr, next)) {
        auto apply = KOKKOS_LAMBDA(int piece, double& total) {
            for (int k = 0, length = on_gpu ? 1 : side; k < length; k++) {
                int c = piece * length + k;
                double image = laplacian(p, side, on_gpu ? c / side : piece, on_gpu ? c % side : k);
                total += p(c) * image;
                ap(c) = image;
            }
        };
        auto advance = KOKKOS_LAMBDA(int piece, double& total) {
            double alpha = rr() / pap();
            for (int k = 0, length = on_gpu ? 1 : side; k < length; k++) {
                int c = piece * length + k;
                double residual = r(c) - alpha * ap(c);
                x(c) += alpha * p(c);
                r(c) = residual;
                total += residual * residual;
            }
        };
        auto turn = KOKKOS_LAMBDA(int piece) {
            double beta = next() / rr();
            for (int k = 0, length = on_gpu ? 1 : side; k < length; k++) {
                int c = piece * length + k;
                p(c) = r(c) + beta * p(c);
            }
        };
        Kokkos::parallel_reduce(pieces, apply, pap);
        Kokkos::parallel_reduce(pieces, advance, next);
        Kokkos::parallel_for(pieces, turn);
    }
}

inline void check_residual(const Solver& solver, double rr) {
    auto x = solver.x;
    int side = solver.side;
    auto square = KOKKOS_LAMBDA(int c) {
        double error = 1 - laplacian(x, side, c / side, c % side);
        return error * error;
    };
    check_close("the squared residual", rr, plain_sum<double>(solver.cells, square), 1e-6 * rr);
}

inline void cg(size_t side) {
    Solver solver{int(side)};
    double kept = 0;
    double plain = measure([&] { kept = plain_solve(solver); });
    check_residual(solver, kept);

    View<double> rr("rr"), next("next"), pap("pap");
    double fused = measure([&] { fused_solve(solver, rr, next, pap); });
    Kokkos::deep_copy(kept, rr);
    check_residual(solver, kept);
    report_forms({plain / cg_steps, fused / cg_steps});
}
