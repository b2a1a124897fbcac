//! The workloads in idiomatic rayon. Each function computes what its namesake in [`serial`] does.

use rayon::prelude::*;

use super::{Bodies, Number, serial};

/// Sets `a` to `b + scale * c`.
pub(crate) fn triad<T: Number>(a: &mut [T], b: &[T], c: &[T], scale: T) {
    a.par_iter_mut().zip(b).zip(c).for_each(move |((a, &b), &c)| *a = b + scale * c);
}

/// The sum of the products of `b` and `c`.
pub(crate) fn dot(b: &[f64], c: &[f64]) -> f64 {
    b.par_iter().zip(c).map(|(b, c)| b * c).sum()
}

/// The sum of `x`.
pub(crate) fn sum<T: Number>(x: &[T]) -> T {
    x.par_iter().copied().sum()
}

/// The sum of the squares of `x`.
pub(crate) fn norm(x: &[f64]) -> f64 {
    x.par_iter().map(|x| x * x).sum()
}

/// The minimum of `x` and its first index.
pub(crate) fn minloc(x: &[f64]) -> Option<(f64, usize)> {
    x.par_iter().enumerate().map(|(index, &value)| (value, index)).reduce_with(|a, b| if b.0 < a.0 { b } else { a })
}

/// Adds 1 to each element.
pub(crate) fn increment(a: &mut [f64]) {
    a.par_iter_mut().for_each(|a| *a += 1.0);
}

/// Sets each element to `work` of its index.
pub(crate) fn tabulate(out: &mut [u32], work: fn(usize) -> u32) {
    out.par_iter_mut().enumerate().for_each(|(i, out)| *out = work(i));
}

/// Applies the 5-point stencil to the interior.
pub(crate) fn stencil2d(v: &mut [f64], u: &[f64], n: usize) {
    v.par_chunks_exact_mut(n).enumerate().for_each(|(i, row)| serial::stencil2d_row(row, u, i));
}

/// Applies the 7-point stencil to the interior.
pub(crate) fn stencil3d(v: &mut [f64], u: &[f64], n: usize) {
    v.par_chunks_exact_mut(n).enumerate().for_each(|(number, row)| serial::stencil3d_row(row, u, number));
}

/// Stores `u` in `v` in column-major order.
pub(crate) fn transpose(v: &mut [f64], u: &[f64], n: usize) {
    v.par_chunks_mut(serial::TILE * n)
        .enumerate()
        .for_each(|(number, band)| serial::transpose_band(band, u, n, number));
}

/// Copies `u` as it is, one piece per thread: the bound for any change of layout.
pub(crate) fn copy<T: Copy + Send + Sync>(v: &mut [T], u: &[T]) {
    let piece = u.len().div_ceil(rayon::current_num_threads());
    v.par_chunks_mut(piece).zip(u.par_chunks(piece)).for_each(|(v, u)| serial::copy(v, u));
}

/// Computes every body's acceleration.
pub(crate) fn nbody(accelerations: &mut [[f32; 3]], bodies: &Bodies) {
    accelerations.par_iter_mut().enumerate().for_each(|(i, out)| *out = serial::acceleration(bodies, i));
}
