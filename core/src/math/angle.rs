//! Splits an angle into quarter turns and a small rest.

use std::f64::consts::FRAC_PI_2;

use super::format::{by_precision, exact_sum, long_product, rounder};
use crate::{DeviceType, Real, device};

/// `quarters` π/2 + `high` + `low` radians, where `low` is far below `high`, and `high` is within about ±π/4.
#[derive(DeviceType)]
pub(super) struct Angle<T: Real> {
    /// Only the two lowest bits count.
    pub(super) quarters: T::Bits,
    pub(super) high: T,
    pub(super) low: T,
}

/// The binary fraction 2/π, after `PADDING` zeros.
const FRAC_2_PI_BITS: [u64; 19] = [
    0x0000_0000_0000_a2f9,
    0x836e_4e44_1529_fc27,
    0x57d1_f534_ddc0_db62,
    0x9599_3c43_9041_fe51,
    0x63ab_debb_c561_b724,
    0x6e3a_424d_d2e0_0649,
    0x2eea_09d1_921c_fe1d,
    0xeb1c_b129_a73e_e882,
    0x35f5_2ebb_4484_e99c,
    0x7026_b45f_7e41_3991,
    0xd639_8353_39f4_9c84,
    0x5f8b_bdf9_283b_1ff8,
    0x97ff_de05_980f_ef2f,
    0x118b_5a0a_6d1f_6d36,
    0x7ecf_27cb_09b7_4f46,
    0x3f66_9e5f_ea2d_7527,
    0xbac7_ebe5_f17b_3d07,
    0x39f7_8a52_92ea_6bfb,
    0x5fb1_1f8d_5d08_5603,
];
const PADDING: u64 = 48;
const FRACTION: u64 = (1 << 52) - 1;

/// What `T::FRAC_PI_2()` lacks.
#[device]
fn frac_pi_2_low<T: Real>() -> T {
    by_precision(-4.371139e-8, 6.123233995736766e-17)
}

#[device]
pub(super) fn from_turns<T: Real>(turns: T) -> Angle<T> {
    let offset = T::of(0.25) * rounder::<T>();
    let rounded = turns + offset;
    let (high, low) = long_product(turns - (rounded - offset), T::TAU(), T::of(4.0) * frac_pi_2_low::<T>());
    Angle { quarters: rounded.to_bits(), high, low }
}

/// Splits an angle that is not negative. Infinity gives NaN.
#[device]
pub(super) fn from_radians<T: Real>(x: T) -> Angle<T> {
    if (x >= by_precision(32768.0, 1073741824.0)) & x.is_finite() { from_huge(x) } else { from_moderate(x) }
}

/// Cody and Waite's method: subtracts a multiple of π/2 in three parts.
#[device]
fn from_moderate<T: Real>(x: T) -> Angle<T> {
    let rounded = x.mul_add(T::FRAC_PI_2().recip(), rounder());
    let minus_k = rounder::<T>() - rounded;
    let (second, third) = long_product(minus_k, frac_pi_2_low(), by_precision(-1.7151245e-15, -1.4973849048591698e-33));
    let (high, error) = exact_sum(minus_k.mul_add(T::FRAC_PI_2(), x), second);
    Angle { quarters: rounded.to_bits(), high, low: error + third }
}

/// Payne and Hanek's method: multiplies by those bits of 2/π that matter modulo 4.
///
/// A vectorised loop runs this for every element, so it has no branch, no table look-up and no 128-bit integer.
#[device]
fn from_huge<T: Real>(x: T) -> Angle<T> {
    let bits = x.cast::<f64>().to_bits();
    let significand = (bits & FRACTION) | (1 << 52);
    // The mask tells the compiler how little of the table an `f32` reaches.
    let reach = if const { size_of::<T>() == 4 } { 127 } else { 1023 };
    let [first, second, third] = window(((bits >> 52) + PADDING - 2 - 1075) & reach);

    // x 2/π modulo 4, with 126 bits after the point. No float makes more than 61 of them cancel.
    let middle = significand.wrapping_mul(second);
    let lower = middle.wrapping_add(upper_product(significand, third));
    let carried = upper_product(significand, second) + (lower < middle) as u64;
    // Half a quarter turn more makes the two top bits the nearest count.
    let upper = significand.wrapping_mul(first).wrapping_add(carried).wrapping_add(1 << 61);

    let (head, error) = exact_sum(fraction(upper >> 10) - 0.5, fraction((upper << 42) | (lower >> 22)) * f64::EPSILON);
    let (rest, error) = exact_sum(head, fraction(lower << 30).mul_add(f64::EPSILON * f64::EPSILON, error));
    let (product, correction) = long_product(rest, FRAC_PI_2, frac_pi_2_low());
    let high: T = product.cast();
    let low = (product - high.cast::<f64>()) + error.mul_add(FRAC_PI_2, correction);
    Angle { quarters: (upper >> 62).cast(), high, low: low.cast() }
}

/// The 192 bits of the table from bit `start` on.
#[device]
fn window(start: u64) -> [u64; 3] {
    let words: [u64; 11] = either_end(FRAC_2_PI_BITS, start >> 9);
    let words: [u64; 7] = either_end(words, start >> 8);
    let words: [u64; 5] = either_end(words, start >> 7);
    let [a, b, c, d] = either_end(words, start >> 6);
    let join = |left: u64, right: u64| (left << (start & 63)) | (right >> 1 >> (!start & 63));
    [join(a, b), join(b, c), join(c, d)]
}

/// The first `M` words, or the last `M` if `choice` is odd.
#[device]
fn either_end<const N: usize, const M: usize>(words: [u64; N], choice: u64) -> [u64; M] {
    let (mut chosen, mask) = ([0; M], (choice & 1).wrapping_neg());
    for k in 0..M {
        chosen[k] = words[k] ^ ((words[k] ^ words[k + N - M]) & mask);
    }
    chosen
}

/// The upper 64 bits of a product whose first factor has at most 53.
#[device]
fn upper_product(a: u64, b: u64) -> u64 {
    let (a1, a0, b1, b0) = (a >> 32, a & 0xffff_ffff, b >> 32, b & 0xffff_ffff);
    let cross = a0 * b1;
    a1 * b1 + (cross >> 32) + ((a1 * b0 + (cross & 0xffff_ffff) + ((a0 * b0) >> 32)) >> 32)
}

/// The 52 lowest bits, as the digits after a binary point.
#[device]
fn fraction(bits: u64) -> f64 {
    f64::from_bits(1.0f64.to_bits() | (bits & FRACTION)) - 1.0
}
