//! The exponential function and its inverse.

use super::format::{bias, by_precision, exact_sum, fraction_bits, polynomial, rounder};
use crate::{Real, device};

/// What `T::LN_2()` lacks.
#[device]
fn ln_2_low<T: Real>() -> T {
    by_precision(-1.9046542e-9, 2.3190468138462996e-17)
}

/// e to the power of `x`.
#[device]
pub fn exp<T: Real>(x: T) -> T {
    // Beyond the limit the result is 0 or infinite. A NaN passes both comparisons.
    let limit: T = by_precision(110.0, 750.0);
    let x = if x > limit { limit } else { x };
    let x = if x < -limit { -limit } else { x };

    // x = k ln 2 + high + low, where `high` is exact.
    let offset = rounder::<T>() + T::of(2.0) * bias::<T>();
    let rounded = x.mul_add(T::LN_2().recip(), offset);
    let minus_k = offset - rounded;
    let (high, low) = (minus_k.mul_add(T::LN_2(), x), minus_k * ln_2_low::<T>());

    // (exp(r) - 1 - r) / r², for |r| up to 0.3467.
    let r = high + low;
    let series = polynomial(
        r,
        [4.9999994e-01, 1.6666521e-01, 4.166826e-02, 8.368675e-03, 1.3821395e-03],
        [
            0.5000000000000011,
            0.1666666666666643,
            0.04166666666652689,
            0.008333333333483607,
            0.0013888888944380484,
            0.0001984126952973468,
            2.480149239560566e-05,
            2.7557565917045105e-06,
            2.763048045586749e-07,
            2.5006487393699937e-08,
        ],
    );
    let (head, error) = exact_sum(T::ONE, high);
    let unscaled = head + (r * r).mul_add(series, error + low);

    // 2^k comes as two normal factors, so that only the last product overflows or underflows.
    let (fields, shift) = (rounded.to_bits(), fraction_bits::<T>());
    let half = fields >> 1;
    unscaled * T::from_bits(half << shift) * T::from_bits((fields - half) << shift)
}

/// The natural logarithm: minus infinity at zero, and NaN below.
#[device]
pub fn ln<T: Real>(x: T) -> T {
    let subnormal = x < T::min_positive_value();
    let scaled = if subnormal { x / T::epsilon() } else { x };
    let value = ln_scaled(scaled, if subnormal { T::of(fraction_bits::<T>() as f64) } else { T::ZERO });
    let special = if x == T::ZERO {
        T::neg_infinity()
    } else if x < T::ZERO {
        T::nan()
    } else {
        x
    };
    if (x > T::ZERO) & x.is_finite() { value } else { special }
}

/// [`ln()`] without its special cases: the same bits if `x` is positive, finite and not subnormal, and otherwise a
/// meaningless number.
#[device]
pub fn ln_of_normal<T: Real>(x: T) -> T {
    ln_scaled(x, T::ZERO)
}

/// ln(x / 2^scale), for a positive normal `x`.
#[device]
fn ln_scaled<T: Real>(x: T, scale: T) -> T {
    // x = 2^k (1 + f), with 1 + f between the roots of 1/2 and of 2.
    let (least, shift) = (T::FRAC_1_SQRT_2().to_bits(), fraction_bits::<T>());
    // A NaN with its sign set wraps around. A GPU's `abs` would not clear that sign.
    let moved = x.to_bits().wrapping_add(T::ONE.to_bits() - least);
    let field = moved >> shift;
    let k = T::from_bits(rounder::<T>().to_bits() | field) - (rounder::<T>() + bias::<T>() + scale);
    let f = T::from_bits(moved - (field << shift) + least) - T::ONE;

    // With s = f / (2 + f), ln(1 + f) = 2 atanh(s) = f - f²/2 + s (f²/2 + s² series), so the error of s hardly counts.
    let s = f / (T::of(2.0) + f);
    let (z, half) = (s * s, T::of(0.5) * f);
    let series = polynomial(
        z,
        [6.6666776e-01, 3.9977577e-01, 2.987106e-01],
        [
            0.6666666666666734,
            0.3999999999941628,
            0.2857142874216174,
            0.2222219858713768,
            0.18183563964429075,
            0.15314052306549172,
            0.14795995320006744,
        ],
    );
    let tail = s.mul_add(z.mul_add(series, half * f), k * ln_2_low::<T>());
    k.mul_add(T::LN_2(), f + half.mul_add(-f, tail))
}
