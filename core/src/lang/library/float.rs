//! The methods of `f32` and `f64`.

use std::cmp::Ordering;

use granum_macros::library;
use num_traits::Float;

use crate::{Int, Number, Real};

macro_rules! real_methods {
    (math: $($math:ident($($argument:ident),*) $c:literal),*; constants: $($constant:ident $narrow:expr, $wide:expr;)* [$($name:ident)*] { $($rest:tt)* }) => {
        #[library(declare)]
        impl<T: Real> RealMethods<T> for T {
            $(#[op(Math($c))]
            fn $math(self $(, $argument: T)*) -> T {
                Float::$math(self $(, $argument)*)
            })*
            $(fn $constant() -> T {
                if const { size_of::<T>() == 4 } { $narrow.cast() } else { $wide.cast() }
            })*
            $(fn $name() -> T {
                if const { size_of::<T>() == 4 } { std::f32::consts::$name.cast() } else { std::f64::consts::$name.cast() }
            })*
            $($rest)*
        }
    };
}

real_methods! {
    math: abs() "fabs", sqrt() "sqrt", floor() "floor", ceil() "ceil", trunc() "trunc", round() "round",
        copysign(sign) "copysign", mul_add(factor, addend) "fma", cbrt() "cbrt", hypot(other) "hypot", powf(power) "pow",
        exp() "exp", exp2() "exp2", exp_m1() "expm1", ln() "log", log2() "log2", log10() "log10", ln_1p() "log1p",
        sin() "sin", cos() "cos", tan() "tan", asin() "asin", acos() "acos", atan() "atan", atan2(other) "atan2",
        sinh() "sinh", cosh() "cosh", tanh() "tanh", asinh() "asinh", acosh() "acosh", atanh() "atanh";
    constants:
        epsilon f32::EPSILON, f64::EPSILON;
        infinity f32::INFINITY, f64::INFINITY;
        neg_infinity f32::NEG_INFINITY, f64::NEG_INFINITY;
        nan f32::NAN, f64::NAN;
        max_value f32::MAX, f64::MAX;
        min_value f32::MIN, f64::MIN;
        min_positive_value f32::MIN_POSITIVE, f64::MIN_POSITIVE;
    [PI TAU E SQRT_2 FRAC_1_SQRT_2 FRAC_PI_2 FRAC_PI_4 FRAC_1_PI LN_2 LN_10]
    {
        #[op(Math("rint"))]
        fn round_ties_even(self) -> T {
            Real::round_ties_even(self)
        }
        #[op(Bitcast)]
        fn to_bits(self) -> T::Bits {
            Real::to_bits(self)
        }
        #[op(Bitcast)]
        fn from_bits(bits: T::Bits) -> T {
            T::from_bits(bits)
        }
        fn recip(self) -> T {
            T::ONE / self
        }
        fn fract(self) -> T {
            self - self.trunc()
        }
        fn signum(self) -> T {
            if self.is_nan() { self } else { T::ONE.copysign(self) }
        }
        fn log(self, base: T) -> T {
            self.ln() / base.ln()
        }
        fn sin_cos(self) -> (T, T) {
            (self.sin(), self.cos())
        }
        fn to_radians(self) -> T {
            self * (T::PI() / T::of(180.0))
        }
        fn to_degrees(self) -> T {
            self * T::of(180.0 / std::f64::consts::PI)
        }
        /// Rust leaves the rounding of `powi` open. This is the method of its run-time library.
        fn powi(self, power: i32) -> T {
            let (mut base, mut rest, mut result) = (self, power.unsigned_abs(), T::ONE);
            while rest != 0 {
                if rest & 1 != 0 {
                    result *= base;
                }
                rest >>= 1;
                base *= base;
            }
            if power < 0 { T::ONE / result } else { result }
        }
        fn rem_euclid(self, divisor: T) -> T {
            let remainder = self % divisor;
            if remainder < T::ZERO { remainder + divisor.abs() } else { remainder }
        }
        fn div_euclid(self, divisor: T) -> T {
            let quotient = (self / divisor).trunc();
            if self % divisor < T::ZERO { if divisor > T::ZERO { quotient - T::ONE } else { quotient + T::ONE } } else { quotient }
        }
        fn is_nan(self) -> bool {
            self != self
        }
        fn is_infinite(self) -> bool {
            self.abs() == T::GREATEST
        }
        fn is_finite(self) -> bool {
            self.abs() < T::GREATEST
        }
        fn is_normal(self) -> bool {
            self.is_finite() && self.abs() >= T::min_positive_value()
        }
        fn is_subnormal(self) -> bool {
            self != T::ZERO && self.abs() < T::min_positive_value()
        }
        fn next_up(self) -> T {
            let (bits, one) = (self.to_bits(), <T::Bits as Number>::ONE);
            if self.is_nan() || self == T::GREATEST {
                self
            } else if self == T::ZERO {
                T::from_bits(one)
            } else {
                T::from_bits(if self > T::ZERO { bits + one } else { bits - one })
            }
        }
        fn next_down(self) -> T {
            -(-self).next_up()
        }
        fn is_sign_negative(self) -> bool {
            self.to_bits() >> (<T::Bits as Int>::BITS - 1) != <T::Bits as Number>::ZERO
        }
        fn is_sign_positive(self) -> bool {
            !self.is_sign_negative()
        }
        fn total_cmp(&self, other: &T) -> Ordering {
            let sign = <T::Bits as Number>::ONE << (<T::Bits as Int>::BITS - 1);
            let key = |x: T| if x.is_sign_negative() { !x.to_bits() } else { x.to_bits() | sign };
            key(*self).cmp(&key(*other))
        }
    }
}
