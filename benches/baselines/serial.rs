//! The workloads as hand-written loops over slices. Grids are row-major with side `n`.

use super::{Bodies, Number};

/// The side of the tiles of a transposition.
pub(super) const TILE: usize = 32;

/// Sets `a` to `b + scale * c`.
pub(crate) fn triad<T: Number>(a: &mut [T], b: &[T], c: &[T], scale: T) {
    for ((a, &b), &c) in a.iter_mut().zip(b).zip(c) {
        *a = b + scale * c;
    }
}

/// The sum of the products of `b` and `c`.
pub(crate) fn dot(b: &[f64], c: &[f64]) -> f64 {
    b.iter().zip(c).map(|(b, c)| b * c).sum()
}

/// The sum of `x`.
pub(crate) fn sum<T: Number>(x: &[T]) -> T {
    x.iter().copied().sum()
}

/// The sum of the squares of `x`.
pub(crate) fn norm(x: &[f64]) -> f64 {
    x.iter().map(|x| x * x).sum()
}

/// The minimum of `x` and its first index.
pub(crate) fn minloc(x: &[f64]) -> Option<(f64, usize)> {
    let mut best = (*x.first()?, 0);
    for (index, &value) in x.iter().enumerate() {
        if value < best.0 {
            best = (value, index);
        }
    }
    Some(best)
}

/// Adds 1 to each element.
pub(crate) fn increment(a: &mut [f64]) {
    for a in a {
        *a += 1.0;
    }
}

/// Sets each element to `work` of its index.
pub(crate) fn tabulate(out: &mut [u32], work: fn(usize) -> u32) {
    for (i, out) in out.iter_mut().enumerate() {
        *out = work(i);
    }
}

/// Applies the 5-point stencil to the interior.
pub(crate) fn stencil2d(v: &mut [f64], u: &[f64], n: usize) {
    for (i, row) in v.chunks_exact_mut(n).enumerate() {
        stencil2d_row(row, u, i);
    }
}

/// Writes row `i` of [`stencil2d`], unless it lies on the border.
pub(super) fn stencil2d_row(row: &mut [f64], u: &[f64], i: usize) {
    let n = row.len();
    if i == 0 || i == n - 1 {
        return;
    }
    let (out, first) = (&mut row[1..n - 1], i * n + 1);
    let from = |start: usize| &u[start..][..n - 2];
    let (centre, north, south) = (from(first), from(first - n), from(first + n));
    let (west, east) = (from(first - 1), from(first + 1));
    for (j, out) in out.iter_mut().enumerate() {
        *out = 0.2 * (centre[j] + north[j] + south[j] + west[j] + east[j]);
    }
}

/// Applies the 7-point stencil to the interior.
pub(crate) fn stencil3d(v: &mut [f64], u: &[f64], n: usize) {
    for (number, row) in v.chunks_exact_mut(n).enumerate() {
        stencil3d_row(row, u, number);
    }
}

/// Writes one of the `n * n` rows of [`stencil3d`], unless it lies on the border.
pub(super) fn stencil3d_row(row: &mut [f64], u: &[f64], number: usize) {
    let n = row.len();
    if [number / n, number % n].iter().any(|&coordinate| coordinate == 0 || coordinate == n - 1) {
        return;
    }
    let (out, first) = (&mut row[1..n - 1], number * n + 1);
    let from = |start: usize| &u[start..][..n - 2];
    let (centre, below, above) = (from(first), from(first - n * n), from(first + n * n));
    let (north, south, west, east) = (from(first - n), from(first + n), from(first - 1), from(first + 1));
    for (k, out) in out.iter_mut().enumerate() {
        *out = 0.4 * centre[k] + 0.1 * (below[k] + above[k] + north[k] + south[k] + west[k] + east[k]);
    }
}

/// Stores `u` in `v` in column-major order.
pub(crate) fn transpose(v: &mut [f64], u: &[f64], n: usize) {
    for (number, band) in v.chunks_mut(TILE * n).enumerate() {
        transpose_band(band, u, n, number);
    }
}

/// Writes one band of [`TILE`] columns of [`transpose`], tile by tile.
pub(super) fn transpose_band(band: &mut [f64], u: &[f64], n: usize, number: usize) {
    for top in (0..n).step_by(TILE) {
        for (column, j) in band.chunks_exact_mut(n).zip(number * TILE..) {
            for (out, i) in column[top..n.min(top + TILE)].iter_mut().zip(top..) {
                *out = u[i * n + j];
            }
        }
    }
}

/// Copies `u` as it is: the bound for any change of layout.
pub(crate) fn copy<T: Copy>(v: &mut [T], u: &[T]) {
    v.copy_from_slice(u);
}

/// Computes every body's acceleration.
pub(crate) fn nbody(accelerations: &mut [[f32; 3]], bodies: &Bodies) {
    for (i, out) in accelerations.iter_mut().enumerate() {
        *out = acceleration(bodies, i);
    }
}

/// The acceleration of body `i`.
pub(super) fn acceleration(bodies: &Bodies, i: usize) -> [f32; 3] {
    let [x, y, z] = &bodies.position;
    let mut total = [0.0; 3];
    for (((xj, yj), zj), mass) in x.iter().zip(y).zip(z).zip(&bodies.mass) {
        let (dx, dy, dz) = (xj - x[i], yj - y[i], zj - z[i]);
        let square = bodies.softening + dx * dx + dy * dy + dz * dz;
        let pull = mass / (square * square.sqrt());
        total = [total[0] + pull * dx, total[1] + pull * dy, total[2] + pull * dz];
    }
    total
}
