//! Sine and cosine.

use super::angle::{Angle, from_radians, from_turns};
use super::format::polynomial;
use crate::{Int, Number, Real, device};

/// The sine of `x` radians.
#[device]
pub fn sin<T: Real>(x: T) -> T {
    sin_cos(x).0
}

/// The cosine of `x` radians.
#[device]
pub fn cos<T: Real>(x: T) -> T {
    sin_cos(x).1
}

/// The sine and the cosine of `x` radians, for the cost of one.
#[device]
pub fn sin_cos<T: Real>(x: T) -> (T, T) {
    let (sine, cosine) = on_circle(from_radians(x.abs()));
    (negated_if_odd(sine, x.to_bits() >> (<T::Bits as Int>::BITS as usize - 1)), cosine)
}

/// The sine and the cosine of 2π `turns`, which is cheaper than [`sin_cos()`] and exact at each quarter turn.
///
/// The result is meaningless if `turns` is beyond ±2^20. A zero result has either sign.
#[device]
pub fn sin_cos_turns<T: Real>(turns: T) -> (T, T) {
    on_circle(from_turns(turns))
}

#[device]
fn on_circle<T: Real>(angle: Angle<T>) -> (T, T) {
    let Angle { quarters, high, low } = angle;
    // (sin(r) - r) / r³ and (cos(r) - 1 + r²/2) / r⁴, for |r| up to 0.787.
    let z = high * high;
    let odd = polynomial(
        z,
        [-1.6666655e-01, 8.332188e-03, -1.9518008e-04],
        [
            -0.16666666666666632,
            0.008333333333322417,
            -0.00019841269829764955,
            2.755731366647382e-06,
            -2.5050752901286672e-08,
            1.589643700350353e-10,
        ],
    );
    let even = polynomial(
        z,
        [4.1666646e-02, -1.3887301e-03, 2.443067e-05],
        [
            0.041666666666666595,
            -0.0013888888888873303,
            2.4801587288947086e-05,
            -2.7557314191874015e-07,
            2.0875700731622753e-09,
            -1.1358445893510012e-11,
        ],
    );

    let minus_half = T::of(-0.5) * high;
    let head = minus_half.mul_add(high, T::ONE);
    let error = minus_half.mul_add(high, T::ONE - head);
    let sine = high + (z * high).mul_add(odd, low * head);
    let cosine = head + (z * z).mul_add(even, low.mul_add(-high, error));

    let swapped = quarters & <T::Bits as Number>::ONE == <T::Bits as Number>::ONE;
    let (sine, cosine) = (if swapped { cosine } else { sine }, if swapped { sine } else { cosine });
    (negated_if_odd(sine, quarters >> 1), negated_if_odd(cosine, quarters ^ (quarters >> 1)))
}

#[device]
fn negated_if_odd<T: Real>(x: T, count: T::Bits) -> T {
    T::from_bits(x.to_bits() ^ (count << (<T::Bits as Int>::BITS as usize - 1)))
}
