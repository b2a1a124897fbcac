//! What differs between `f32` and `f64`.

use crate::{Real, device};

/// The constant for the precision `T`.
#[device]
pub(super) fn by_precision<T: Real>(narrow: f32, wide: f64) -> T {
    if const { size_of::<T>() == 4 } { narrow.cast() } else { wide.cast() }
}

/// The polynomial for the precision `T`, whose coefficients start at the constant term.
#[device]
pub(super) fn polynomial<T: Real, const N: usize, const W: usize>(x: T, narrow: [f32; N], wide: [f64; W]) -> T {
    if const { size_of::<T>() == 4 } { horner(x, narrow) } else { horner(x, wide) }
}

#[device]
fn horner<T: Real, C: Real, const N: usize>(x: T, coefficients: [C; N]) -> T {
    let mut sum: T = coefficients[N - 1].cast();
    for step in 1..N {
        sum = sum.mul_add(x, coefficients[N - 1 - step].cast());
    }
    sum
}

/// The number of bits below the exponent field.
#[device]
pub(super) fn fraction_bits<T: Real>() -> usize {
    if const { size_of::<T>() == 4 } { 23 } else { 52 }
}

/// The exponent field of 1.
#[device]
pub(super) fn bias<T: Real>() -> T {
    by_precision(127.0, 1023.0)
}

/// A number whose last place is 1. Adding it rounds to an integer, and leaves that in the low bits of the sum.
/// Unlike a cast, this is one instruction in every vector instruction set.
#[device]
pub(super) fn rounder<T: Real>() -> T {
    T::of(1.5) / T::epsilon()
}

/// `larger + smaller` and its rounding error. `larger` is a multiple of the last place of `smaller`.
#[device]
pub(super) fn exact_sum<T: Real>(larger: T, smaller: T) -> (T, T) {
    let sum = larger + smaller;
    (sum, (larger - sum) + smaller)
}

/// `x * (high + low)`, as a rounded product and a correction.
#[device]
pub(super) fn long_product<T: Real>(x: T, high: T, low: T) -> (T, T) {
    let product = x * high;
    (product, x.mul_add(low, x.mul_add(high, -product)))
}
