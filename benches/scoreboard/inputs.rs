//! Pseudo-random inputs.
//!
//! An element is a function of its position, so a device fills its own inputs, and a check needs no copy of them.
//! Operand `k` of a workload is stream `k`. `baselines/harness.hpp` defines the same streams.

use granum::prelude::*;
use rayon::prelude::*;

use crate::baselines::Number;

/// The element types of the generic workloads.
pub(crate) trait Float: Real + Number + Into<f64> {}

impl Float for f32 {}
impl Float for f64 {}

/// The SplitMix64 finaliser.
#[device]
pub(crate) fn scramble(word: u64) -> u64 {
    let once = (word ^ (word >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let twice = (once ^ (once >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    twice ^ (twice >> 31)
}

/// Element `index` of input number `stream`: uniform in (-1, 1) and never zero.
#[device]
pub(crate) fn noise(stream: u64, index: usize) -> f64 {
    let bits = scramble(((stream << 48) + index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    ((bits >> 11) | 1) as f64 / 4_503_599_627_370_496.0 - 1.0
}

/// The first `n` elements of a stream, in host memory.
pub(crate) fn host_vector<T: Float>(stream: u64, n: usize) -> Vec<T> {
    (0..n).into_par_iter().map(|i| T::of(noise(stream, i))).collect()
}

/// The first `n` elements of a stream.
pub(crate) fn vector<T: Float>(space: &AnySpace, stream: u64, n: usize) -> granum::Result<OwnedView<T, 1, AnySpace>> {
    let mut x = View::<T, 1>::zeros(space, "input", [n])?;
    space.parallel_for("input", 0..n, kernel!(|i| x[i] = T::of(noise(stream, i))))?;
    Ok(x)
}

/// Stream 0 as a row-major square of side `n`.
pub(crate) fn square(space: &AnySpace, n: usize) -> granum::Result<OwnedView<f64, 2, AnySpace>> {
    let mut u = View::<f64, 2>::zeros(space, "input", [n, n])?;
    space.parallel_for("input", [0..n, 0..n], kernel!(|[i, j]| u[[i, j]] = noise(0, i * n + j)))?;
    Ok(u)
}

/// Stream 0 as a row-major cube of side `n`.
pub(crate) fn cube(space: &AnySpace, n: usize) -> granum::Result<OwnedView<f64, 3, AnySpace>> {
    let mut u = View::<f64, 3>::zeros(space, "input", [n, n, n])?;
    space.parallel_for(
        "input",
        [0..n, 0..n, 0..n],
        kernel!(|[i, j, k]| u[[i, j, k]] = noise(0, (i * n + j) * n + k)),
    )?;
    Ok(u)
}

/// Random bits that are fresh in each round.
#[device]
pub(crate) fn key(round: u64, index: usize) -> u64 {
    scramble(((round << 40) + index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}
