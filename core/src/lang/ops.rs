//! The operators that kernels can use.
//!
//! Each trait here is to kernels what its namesake in `std` is to the host. `#[device]` on an operator's `impl` also
//! implements the trait here, so these matter only as bounds in generic code: `V: DeviceAdd<Output = V>`.
#![allow(refining_impl_trait, reason = "an opaque type would repeat its impl's bounds as further errors")]

use std::cmp::Ordering;

use granum_macros::library;

use super::describe::{Call, Definition, Describe, Describer};
use crate::Cause;
use crate::host::raise;
use crate::ir::Op;
use crate::types::{Bits, Int, Number, Value};

macro_rules! markers {
    ($($op:ident)*) => {
        /// The operators on primitives, as types.
        mod primitive {
            $(#[allow(unreachable_pub, reason = "named by public impls")] pub enum $op {})*
        }
        $(impl Describe for primitive::$op {
            fn describe(describer: &mut Describer<'_>) {
                describer.define(Definition::Operator(Op::$op));
            }
        })*
    };
}
markers!(Add Sub Mul Div Rem And Or Xor Shl Shr Neg Not Eq Ne Lt Le Gt Ge);

macro_rules! binary_impl {
    ($name:ident $op:ident [$($generics:tt)*] $left:ty, $right:ty => $output:ty, |$a:pat_param, $b:pat_param, $checks:ident| $value:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name<$right> for $left {
            type Output = $output;

            #[inline(always)]
            fn apply(self, right: $right, $checks: bool) -> Call<$output, primitive::$op> {
                let ($a, $b) = (self, right);
                Call::<_, primitive::$op>::of($value)
            }
        }
    };
}

macro_rules! assign_impl {
    ($name:ident $op:ident [$($generics:tt)*] $right:ty, |$a:ident, $b:pat_param, $checks:ident| $value:expr) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $name<$right> for T {
            #[inline(always)]
            fn apply(&mut self, $b: $right, $checks: bool) -> Call<(), primitive::$op> {
                let $a = *self;
                *self = $value;
                Call::<_, primitive::$op>::of(())
            }
        }
    };
}

macro_rules! binary_traits {
    ($name:ident $assign:ident $symbol:literal) => {
        #[doc = concat!("`", $symbol, "` in kernels.")]
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot apply this operator to `{Self}` and `{Rhs}`",
            note = "numbers must have the same type, which `T::of(0.5)` and `x.cast::<T>()` give; for your own type, put `#[device]` on the operator's `impl`"
        )]
        pub trait $name<Rhs = Self> {
            /// The type of the result.
            type Output;

            #[doc(hidden)]
            #[track_caller]
            fn apply(self, right: Rhs, checks: bool) -> Call<Self::Output, impl Describe>;
        }

        #[doc = concat!("`", $symbol, "=` in kernels.")]
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot update `{Self}` by `{Rhs}` with this operator",
            note = "numbers must have the same type, which `T::of(0.5)` and `x.cast::<T>()` give; for your own type, put `#[device]` on the operator's `impl`"
        )]
        pub trait $assign<Rhs = Self> {
            #[doc(hidden)]
            #[track_caller]
            fn apply(&mut self, right: Rhs, checks: bool) -> Call<(), impl Describe>;
        }
    };
}

/// One blanket impl with both operands of one type gives the inference that rustc gives the built-in operator. Two
/// references need an impl for each type, since a blanket one would overlap it.
macro_rules! symmetric {
    ($class:ident $types:tt: $($name:ident $assign:ident $symbol:literal $op:ident |$a:ident, $b:ident, $checks:ident| $value:expr;)*) => {$(
        binary_traits!($name $assign $symbol);
        binary_impl!($name $op [T: $class] T, T => T, |$a, $b, $checks| $value);
        binary_impl!($name $op [T: $class] T, &T => T, |$a, &$b, $checks| $value);
        binary_impl!($name $op [T: $class] &T, T => T, |&$a, $b, $checks| $value);
        assign_impl!($assign $op [T: $class] T, |$a, $b, $checks| $value);
        assign_impl!($assign $op [T: $class] &T, |$a, &$b, $checks| $value);
        symmetric!(@references $types $name $op |$a, $b, $checks| $value);
    )*};
    (@references [$($t:ty)*] $name:ident $op:ident |$a:ident, $b:ident, $checks:ident| $value:expr) => {
        $(binary_impl!($name $op [] &$t, &$t => $t, |&$a, &$b, $checks| $value);)*
    };
}

symmetric! {
    Number [i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64]:
    DeviceAdd DeviceAddAssign "+" Add |a, b, checks| a.kernel_add(b, checks);
    DeviceSub DeviceSubAssign "-" Sub |a, b, checks| a.kernel_sub(b, checks);
    DeviceMul DeviceMulAssign "*" Mul |a, b, checks| a.kernel_mul(b, checks);
    DeviceDiv DeviceDivAssign "/" Div |a, b, checks| a.kernel_div(b, checks);
    DeviceRem DeviceRemAssign "%" Rem |a, b, checks| a.kernel_rem(b, checks);
}

symmetric! {
    Bits [i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize bool]:
    DeviceBitAnd DeviceBitAndAssign "&" And |a, b, _checks| a & b;
    DeviceBitOr DeviceBitOrAssign "|" Or |a, b, _checks| a | b;
    DeviceBitXor DeviceBitXorAssign "^" Xor |a, b, _checks| a ^ b;
}

#[inline(always)]
#[track_caller]
fn shift_amount<T: Int, U: Int>(amount: U, checks: bool, symbol: &'static str) -> u32 {
    if checks && amount.cast::<u128>() >= T::BITS.into() {
        raise(Cause::Overflow(symbol))
    }
    amount.cast()
}

macro_rules! shifts {
    ($($name:ident $assign:ident $symbol:literal $op:ident $method:ident;)*) => {$(
        binary_traits!($name $assign $symbol);
        binary_impl!($name $op [T: Int, U: Int] T, U => T, |a, b, checks| a.$method(shift_amount::<T, U>(b, checks, $symbol)));
        assign_impl!($assign $op [T: Int, U: Int] U, |a, b, checks| a.$method(shift_amount::<T, U>(b, checks, $symbol)));
    )*};
}
shifts! {
    DeviceShl DeviceShlAssign "<<" Shl masked_shl;
    DeviceShr DeviceShrAssign ">>" Shr masked_shr;
}

macro_rules! unary {
    ($($name:ident $symbol:literal $op:ident [$($bound:tt)*] [$($t:ty)*] |$a:ident, $checks:ident| $value:expr;)*) => {$(
        #[doc = concat!("Unary `", $symbol, "` in kernels.")]
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot apply this operator to `{Self}`",
            note = "for your own type, put `#[device]` on the operator's `impl`"
        )]
        pub trait $name {
            /// The type of the result.
            type Output;

            #[doc(hidden)]
            #[track_caller]
            fn apply(self, checks: bool) -> Call<Self::Output, impl Describe>;
        }

        #[diagnostic::do_not_recommend]
        impl<T: $($bound)*> $name for T {
            type Output = T;

            #[inline(always)]
            fn apply(self, $checks: bool) -> Call<T, primitive::$op> {
                let $a = self;
                Call::<_, primitive::$op>::of($value)
            }
        }

        $(#[diagnostic::do_not_recommend]
        impl $name for &$t {
            type Output = $t;

            #[inline(always)]
            fn apply(self, $checks: bool) -> Call<$t, primitive::$op> {
                let $a = *self;
                Call::<_, primitive::$op>::of($value)
            }
        })*
    )*};
}
unary! {
    DeviceNeg "-" Neg [Number + std::ops::Neg] [i8 i16 i32 i64 i128 isize f32 f64] |a, checks| a.kernel_neg(checks);
    DeviceNot "!" Not [Bits] [i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize bool] |a, _checks| !a;
}

/// `==` and `!=` in kernels.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot compare `{Self}` with `{Rhs}`",
    note = "for your own type, put `#[device]` above `#[derive(PartialEq)]` or on the `impl PartialEq`"
)]
#[library]
pub trait DevicePartialEq<Rhs: Value = Self>: Value + Sized {
    fn eq(&self, other: &Rhs) -> bool;
    fn ne(&self, other: &Rhs) -> bool {
        !DevicePartialEq::eq(self, other)
    }
}

/// `<`, `<=`, `>` and `>=` in kernels.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot order `{Self}` and `{Rhs}`",
    note = "for your own type, put `#[device]` on the `impl PartialOrd`"
)]
#[library]
pub trait DevicePartialOrd<Rhs: Value = Self>: DevicePartialEq<Rhs> {
    fn partial_cmp(&self, other: &Rhs) -> Option<Ordering>;
    fn lt(&self, other: &Rhs) -> bool {
        matches!(DevicePartialOrd::partial_cmp(self, other), Some(Ordering::Less))
    }
    fn le(&self, other: &Rhs) -> bool {
        matches!(DevicePartialOrd::partial_cmp(self, other), Some(Ordering::Less | Ordering::Equal))
    }
    fn gt(&self, other: &Rhs) -> bool {
        matches!(DevicePartialOrd::partial_cmp(self, other), Some(Ordering::Greater))
    }
    fn ge(&self, other: &Rhs) -> bool {
        matches!(DevicePartialOrd::partial_cmp(self, other), Some(Ordering::Greater | Ordering::Equal))
    }
}

macro_rules! comparisons {
    ($($sibling:ident $op:ident $operator:tt),*) => {$(
        #[inline(always)]
        fn $sibling(&self, other: &Self) -> Call<bool, impl Describe> {
            Call::<_, primitive::$op>::of(*self $operator *other)
        }
    )*};
}

#[crate::device]
fn order<T: DevicePartialOrd>(left: &T, right: &T) -> Option<Ordering> {
    if *left < *right {
        Some(Ordering::Less)
    } else if *left == *right {
        Some(Ordering::Equal)
    } else if *left > *right {
        Some(Ordering::Greater)
    } else {
        None
    }
}

macro_rules! compared {
    ($($t:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl DevicePartialEq for $t {
            comparisons!(eq_marked_as_device Eq ==, ne_marked_as_device Ne !=);
        }

        #[diagnostic::do_not_recommend]
        impl DevicePartialOrd for $t {
            comparisons!(lt_marked_as_device Lt <, le_marked_as_device Le <=, gt_marked_as_device Gt >, ge_marked_as_device Ge >=);

            #[inline(always)]
            fn partial_cmp_marked_as_device(&self, other: &Self) -> Call<Option<Ordering>, impl Describe> {
                order::marked_as_device(self, other)
            }
        }
    )*};
}
compared!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64 bool Ordering);

#[library]
impl<A: DevicePartialEq<B>, B: Value> DevicePartialEq<&B> for &A {
    fn eq(&self, other: &&B) -> bool {
        **self == **other
    }
}

#[library]
impl<A: DevicePartialOrd<B>, B: Value> DevicePartialOrd<&B> for &A {
    fn partial_cmp(&self, other: &&B) -> Option<Ordering> {
        DevicePartialOrd::partial_cmp(*self, *other)
    }
}

#[library]
impl<T: DevicePartialEq, const N: usize> DevicePartialEq for [T; N] {
    fn eq(&self, other: &Self) -> bool {
        for k in 0..N {
            if self[k] != other[k] {
                return false;
            }
        }
        true
    }
}

#[library]
impl<T: DevicePartialEq> DevicePartialEq for Option<T> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Some(left), Some(right)) => left == right,
            (None, None) => true,
            _ => false,
        }
    }
}

macro_rules! tuples {
    ($(([$($index:tt $name:ident)*] $last:tt $final:ident))*) => {$(
        #[library]
        impl<$($name: DevicePartialEq,)* $final: DevicePartialEq> DevicePartialEq for ($($name,)* $final) {
            fn eq(&self, other: &Self) -> bool {
                $(self.$index == other.$index &&)* self.$last == other.$last
            }
        }

        #[library]
        impl<$($name: DevicePartialOrd,)* $final: DevicePartialOrd> DevicePartialOrd for ($($name,)* $final) {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                $(match DevicePartialOrd::partial_cmp(&self.$index, &other.$index) {
                    Some(Ordering::Equal) => {}
                    decided => return decided,
                })*
                DevicePartialOrd::partial_cmp(&self.$last, &other.$last)
            }
        }
    )*};
}
tuples!(([0 A] 1 B) ([0 A 1 B] 2 C) ([0 A 1 B 2 C] 3 D));

/// `Default` in kernels.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot make the default of `{Self}`",
    note = "for your own type, put `#[device]` above `#[derive(Default)]` or on the `impl Default`"
)]
#[library]
pub trait DeviceDefault: Value + Sized {
    fn default() -> Self;
}

/// `From` and `Into` in kernels.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot convert `{T}` into `{Self}`",
    note = "between numbers use `as`, or in generic code `T::of(0.5)` and `x.cast()`; put `#[device]` on your own `impl From`"
)]
#[library]
pub trait DeviceFrom<T>: Value + Sized {
    fn from(value: T) -> Self;
}
