//! The primitive types, grouped for generic kernels.

use std::fmt::{Debug, Display, LowerExp, UpperExp};
use std::hash::Hash;
use std::ops::{BitAnd, BitOr, BitXor, Not};

use num_traits::{Float, FloatConst, NumAssign, PrimInt};

use super::{DeviceType, Element, ScalarType, Type, Value};
use crate::Cause;
use crate::host::raise;
use crate::ops::DevicePartialOrd;

mod sealed {
    pub trait Sealed {}
}

/// A number or `bool`.
pub trait Scalar: Element + PartialOrd + DevicePartialOrd + Default + Debug + Display + sealed::Sealed {}

/// An integer or `bool`: a type with `&`, `|`, `^` and `!`.
pub trait Bits:
    Scalar + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
}

/// An integer or a float.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a primitive number",
    note = "for an operator on your own type, put `#[device]` on its `impl`"
)]
pub trait Number: Scalar + NumAssign + std::iter::Sum + std::iter::Product {
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;
    /// The least value: `MIN`, or minus infinity.
    const LEAST: Self;
    /// The greatest value: `MAX`, or infinity.
    const GREATEST: Self;

    /// `self as U`, for generic code.
    fn cast<U: Number>(self) -> U;

    /// `value as Self`, for constants in generic code: `T::of(0.5)`.
    fn of(value: f64) -> Self;

    /// The lesser and the greater of two numbers, ignoring a NaN and with -0 below +0.
    #[doc(hidden)]
    fn lesser(self, other: Self) -> Self;
    #[doc(hidden)]
    fn greater(self, other: Self) -> Self;
    #[doc(hidden)]
    fn of_signed(value: i128) -> Self;
    #[doc(hidden)]
    fn of_unsigned(value: u128) -> Self;

    /// Rust's operators, raising a fault where Rust would panic. `checks` turns on overflow checks.
    #[doc(hidden)]
    #[track_caller]
    fn kernel_add(self, other: Self, checks: bool) -> Self;
    #[doc(hidden)]
    #[track_caller]
    fn kernel_sub(self, other: Self, checks: bool) -> Self;
    #[doc(hidden)]
    #[track_caller]
    fn kernel_mul(self, other: Self, checks: bool) -> Self;
    #[doc(hidden)]
    #[track_caller]
    fn kernel_div(self, other: Self, checks: bool) -> Self;
    #[doc(hidden)]
    #[track_caller]
    fn kernel_rem(self, other: Self, checks: bool) -> Self;
    #[doc(hidden)]
    #[track_caller]
    fn kernel_neg(self, checks: bool) -> Self;
}

/// A primitive integer.
pub trait Int: Number + Bits + PrimInt + Hash {
    /// The width in bits.
    const BITS: u32;
    /// Whether the type has negative values.
    const SIGNED: bool;
    /// The unsigned type of the same width.
    type Unsigned: Int;

    /// Whether `+`, `-` and `*` overflow.
    #[doc(hidden)]
    fn add_overflows(self, other: Self) -> bool;
    #[doc(hidden)]
    fn sub_overflows(self, other: Self) -> bool;
    #[doc(hidden)]
    fn mul_overflows(self, other: Self) -> bool;
    /// Shifts by `amount` modulo the width.
    #[doc(hidden)]
    fn masked_shl(self, amount: u32) -> Self;
    #[doc(hidden)]
    fn masked_shr(self, amount: u32) -> Self;
}

/// `f32` or `f64`.
pub trait Real: Number + Float + FloatConst + LowerExp + UpperExp {
    /// The unsigned integer of the same width.
    type Bits: Int;

    /// The bit pattern.
    fn to_bits(self) -> Self::Bits;
    /// The number with this bit pattern.
    fn from_bits(bits: Self::Bits) -> Self;
    /// Rounds to the nearest integer, and halves to the even one.
    fn round_ties_even(self) -> Self;
}

macro_rules! scalar {
    ($t:ty, $description:expr) => {
        impl sealed::Sealed for $t {}
        impl Scalar for $t {}
        // SAFETY: the description matches.
        unsafe impl Value for $t {
            const TYPE: &'static Type<'static> = &Type::Scalar($description);
        }
        // SAFETY: holds no view or reference.
        unsafe impl DeviceType for $t {}
        // SAFETY: plain, and zero is valid.
        unsafe impl Element for $t {}
    };
}

scalar!(bool, ScalarType::Bool);
impl Bits for bool {}

/// The constants and casts of [`Number`]. A cast passes through the widest type of its class, which is exact.
macro_rules! casts {
    ($t:ty, $widen:ident, $least:expr, $greatest:expr) => {
        const ZERO: Self = 0 as $t;
        const ONE: Self = 1 as $t;
        const LEAST: Self = $least;
        const GREATEST: Self = $greatest;

        #[inline(always)]
        fn cast<U: Number>(self) -> U {
            U::$widen(self as _)
        }
        #[inline(always)]
        fn of(value: f64) -> Self {
            value as $t
        }
        #[inline(always)]
        fn of_signed(value: i128) -> Self {
            value as $t
        }
        #[inline(always)]
        fn of_unsigned(value: u128) -> Self {
            value as $t
        }
    };
}

macro_rules! wrapping {
    ($($name:ident $overflowing:ident $symbol:literal),*) => {$(
        #[inline(always)]
        fn $name(self, other: Self, checks: bool) -> Self {
            let (value, overflowed) = self.$overflowing(other);
            if checks && overflowed {
                raise(Cause::Overflow($symbol))
            }
            value
        }
    )*};
}

macro_rules! dividing {
    ($($name:ident $checked:ident $symbol:literal),*) => {$(
        #[inline(always)]
        fn $name(self, other: Self, _checks: bool) -> Self {
            match self.$checked(other) {
                Some(value) => value,
                None => raise(if other == 0 { Cause::DivisionByZero } else { Cause::Overflow($symbol) }),
            }
        }
    )*};
}

macro_rules! integers {
    ($class:ident $widen:ident: $($t:ident $unsigned:ident),*) => {$(
        scalar!($t, ScalarType::$class($t::BITS));
        impl Bits for $t {}

        impl Number for $t {
            casts!($t, $widen, $t::MIN, $t::MAX);
            wrapping!(kernel_add overflowing_add "+", kernel_sub overflowing_sub "-", kernel_mul overflowing_mul "*");
            dividing!(kernel_div checked_div "/", kernel_rem checked_rem "%");

            #[inline(always)]
            fn kernel_neg(self, checks: bool) -> Self {
                Self::ZERO.kernel_sub(self, checks)
            }
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                Ord::min(self, other)
            }
            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                Ord::max(self, other)
            }
        }

        impl Int for $t {
            const BITS: u32 = $t::BITS;
            const SIGNED: bool = $t::MIN != 0;
            type Unsigned = $unsigned;

            #[inline(always)]
            fn add_overflows(self, other: Self) -> bool {
                self.overflowing_add(other).1
            }
            #[inline(always)]
            fn sub_overflows(self, other: Self) -> bool {
                self.overflowing_sub(other).1
            }
            #[inline(always)]
            fn mul_overflows(self, other: Self) -> bool {
                self.overflowing_mul(other).1
            }
            #[inline(always)]
            fn masked_shl(self, amount: u32) -> Self {
                self.wrapping_shl(amount)
            }
            #[inline(always)]
            fn masked_shr(self, amount: u32) -> Self {
                self.wrapping_shr(amount)
            }
        }
    )*};
}
integers!(Signed of_signed: i8 u8, i16 u16, i32 u32, i64 u64, i128 u128, isize usize);
integers!(Unsigned of_unsigned: u8 u8, u16 u16, u32 u32, u64 u64, u128 u128, usize usize);

macro_rules! exact {
    ($($name:ident $operator:tt),*) => {$(
        #[inline(always)]
        fn $name(self, other: Self, _checks: bool) -> Self {
            self $operator other
        }
    )*};
}

macro_rules! reals {
    ($($t:ident $bits:ident),*) => {$(
        scalar!($t, ScalarType::Float($bits::BITS));

        impl Number for $t {
            casts!($t, of, $t::NEG_INFINITY, $t::INFINITY);
            exact!(kernel_add +, kernel_sub -, kernel_mul *, kernel_div /, kernel_rem %);

            #[inline(always)]
            fn kernel_neg(self, _checks: bool) -> Self {
                -self
            }
            // Equal numbers differ at most in the sign of zero. These forms compile to selects, which vectorise.
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                let least = if (other < self) | self.is_nan() { other } else { self };
                $t::from_bits(least.to_bits() | if self == other { other.to_bits() } else { 0 })
            }
            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                let greatest = if (other > self) | self.is_nan() { other } else { self };
                $t::from_bits(greatest.to_bits() & if self == other { other.to_bits() } else { !0 })
            }
        }

        impl Real for $t {
            type Bits = $bits;

            #[inline(always)]
            fn to_bits(self) -> $bits {
                self.to_bits()
            }
            #[inline(always)]
            fn from_bits(bits: $bits) -> Self {
                $t::from_bits(bits)
            }
            #[inline(always)]
            fn round_ties_even(self) -> Self {
                self.round_ties_even()
            }
        }
    )*};
}
reals!(f32 u32, f64 u64);
