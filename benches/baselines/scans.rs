//! Scans and compaction as loops over slices, and in idiomatic rayon.

use rayon::prelude::*;

/// Sets `y` to the inclusive sums of `x`, which start from `total`.
pub(crate) fn serial_scan<T: Copy>(y: &mut [T], x: &[T], mut total: T, add: impl Fn(T, T) -> T) {
    for (y, &x) in y.iter_mut().zip(x) {
        total = add(total, x);
        *y = total;
    }
}

/// Rayon has no scan, so this sums one piece for each thread, and then scans the pieces.
pub(crate) fn parallel_scan<T: Copy + Send + Sync>(y: &mut [T], x: &[T], zero: T, add: impl Fn(T, T) -> T + Sync) {
    let piece = x.len().div_ceil(rayon::current_num_threads());
    let sum = |values: &[T]| values.iter().copied().fold(zero, &add);
    let totals: Vec<T> = x.par_chunks(piece).map(sum).collect();
    let pieces = y.par_chunks_mut(piece).zip(x.par_chunks(piece)).enumerate();
    pieces.for_each(|(k, (y, x))| serial_scan(y, x, sum(&totals[..k]), &add));
}

/// Stores the odd elements of `x` at the start of `y`, without a branch, and counts them.
pub(crate) fn serial_odd(y: &mut [u32], x: &[u32]) -> usize {
    let mut count = 0;
    for &x in x {
        y[count] = x;
        count += x as usize & 1;
    }
    count
}
