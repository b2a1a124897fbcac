//! The parts of Rust's standard library that kernels can call.
//!
//! Most are written in the kernel language, so that one source serves every backend. Those marked `#[op]`,
//! `#[builtin]` or `#[builder]` are built into a device, and their body is the host's version. `#[host(..)]` gives the
//! host a faster way to the same value.
#![allow(missing_docs, reason = "hidden twins of documented functions")]

mod complex;
mod float;
mod integer;
mod option;
mod sequence;
mod slice;
mod walk;

use std::cmp::Ordering;

use granum_macros::library;
pub use option::{Attempt, Failure};
pub use sequence::Inclusive;
pub use walk::{IntoWalk, Walk};

use crate::ops::{DeviceDefault, DeviceFrom, DevicePartialOrd};
use crate::types::Value;
use crate::{Number, Scalar, device};

/// The traits that every kernel has in scope.
pub mod methods {
    pub use super::complex::ComplexMethods as _;
    pub use super::float::RealMethods as _;
    pub use super::integer::IntMethods as _;
    pub use super::option::{
        BoolMethods as _, OptionMethods as _, OptionRefMethods as _, OrderingMethods as _, ResultMethods as _,
    };
    pub use super::sequence::{IntoSequence as _, RangeMethods as _, SequenceMethods as _};
    pub use super::slice::{ArrayMethods as _, PointerMethods as _, SliceMethods as _};
    pub use super::walk::WalkMethods as _;
    pub use super::{AnyMethods as _, CopyMethods as _, NumberMethods as _, OrdMethods as _};
    pub use crate::ops::{DeviceDefault as _, DeviceFrom as _, DevicePartialEq as _, DevicePartialOrd as _};
}

/// The index `size * chunk + offset`, checked to lie in that chunk.
#[device]
#[track_caller]
pub fn chunk_index(chunk: usize, size: usize, offset: usize) -> usize {
    assert!(offset < size, "offset {offset} is outside this iteration's chunk of {size} elements");
    // An index that saturates is outside every view.
    chunk.saturating_mul(size).saturating_add(offset)
}

#[library(declare)]
impl<T: Number> NumberMethods<T> for T {
    #[op(Cast)]
    fn cast<U: Number>(self) -> U {
        Number::cast(self)
    }
    #[op(Cast)]
    fn of(value: f64) -> T {
        T::of(value)
    }
    #[op(Min)]
    fn min(self, other: T) -> T {
        self.lesser(other)
    }
    #[op(Max)]
    fn max(self, other: T) -> T {
        self.greater(other)
    }
    #[op(Add)]
    fn unchecked_sum(self, other: T) -> T {
        self.kernel_add(other, false)
    }
    #[op(Mul)]
    fn unchecked_product(self, other: T) -> T {
        self.kernel_mul(other, false)
    }
    fn zero() -> T {
        T::ZERO
    }
    fn one() -> T {
        T::ONE
    }
    fn is_zero(&self) -> bool {
        *self == T::ZERO
    }
    #[track_caller]
    fn clamp(self, min: T, max: T) -> T {
        assert!(min <= max, "min > max, or either was NaN. min = {min:?}, max = {max:?}");
        if self < min {
            min
        } else if self > max {
            max
        } else {
            self
        }
    }
}

#[library(declare)]
impl<T: Ord + DevicePartialOrd> OrdMethods for T {
    fn cmp(&self, other: &Self) -> Ordering {
        if *self < *other {
            Ordering::Less
        } else if *self == *other {
            Ordering::Equal
        } else {
            Ordering::Greater
        }
    }
}

#[library(declare)]
impl<T: Copy + Value> CopyMethods for T {
    fn clone(&self) -> Self {
        *self
    }
}

#[library(declare)]
impl<T: Value> AnyMethods for T {
    fn into<U: DeviceFrom<Self>>(self) -> U {
        U::from(self)
    }
}

#[library]
impl<T: Scalar> Default for T {
    fn default() -> T {
        // SAFETY: all-zero bytes are an element, and every scalar's default.
        const { unsafe { std::mem::zeroed() } }
    }
}

#[library]
impl<T: DeviceDefault + Copy, const N: usize> Default for [T; N] {
    fn default() -> Self {
        [T::default(); N]
    }
}

macro_rules! tuple_defaults {
    ($(($($name:ident)*))*) => {$(
        #[library]
        impl<$($name: DeviceDefault),*> Default for ($($name,)*) {
            fn default() -> Self {
                ($($name::default(),)*)
            }
        }
    )*};
}
tuple_defaults!((A B) (A B C) (A B C D));

#[library]
impl<T: Value> Default for Option<T> {
    fn default() -> Self {
        None
    }
}

#[library]
impl<T: Scalar, U: Number + From<T>> From<T> for U {
    #[op(Cast)]
    fn from(value: T) -> U {
        U::from(value)
    }
}

/// The free functions of `std` that kernels can call.
pub mod std_functions {
    #![allow(non_camel_case_types, reason = "these types stand beside functions of the same name")]

    use granum_macros::library;

    use crate::device;
    use crate::ops::DevicePartialOrd;
    use crate::types::Value;

    pub enum from_fn {}

    #[library]
    impl from_fn {
        #[builder(ArrayFrom)]
        fn make<T: Value, const N: usize, F: FnMut(usize) -> T>(mut element: F) -> [T; N] {
            // `std`'s form wraps the closure in one that need not be inlined. A kernel would then leave its instruction
            // set, and keep its captures in memory.
            let mut array = std::mem::MaybeUninit::<[T; N]>::uninit();
            for k in 0..N {
                let value = element(k);
                // SAFETY: `k` is within the array.
                unsafe { array.as_mut_ptr().cast::<T>().add(k).write(value) };
            }
            // SAFETY: every element was written.
            unsafe { array.assume_init() }
        }
    }

    impl from_fn {
        #[inline(always)]
        pub fn marked_as_device<T: Value, const N: usize, F: FnMut(usize) -> T>(
            element: F,
        ) -> crate::__private::Call<[T; N], impl crate::__private::Describe> {
            Self::make_marked_as_device(element)
        }
    }

    #[device]
    pub fn replace<T: Value + Copy>(place: &mut T, value: T) -> T {
        let old = *place;
        *place = value;
        old
    }

    #[device]
    pub fn swap<T: Value + Copy>(left: &mut T, right: &mut T) {
        // The first store waits for the later load. On a GPU, a store stalls if a load of its line is under way.
        let old = *left;
        *left = *right;
        *right = old;
    }

    #[library(host = std::hint::select_unpredictable)]
    pub fn select_unpredictable<T: Value + Copy>(condition: bool, if_true: T, if_false: T) -> T {
        if condition { if_true } else { if_false }
    }

    #[device]
    pub fn min<T: Ord + DevicePartialOrd>(left: T, right: T) -> T {
        if right < left { right } else { left }
    }

    #[device]
    pub fn max<T: Ord + DevicePartialOrd>(left: T, right: T) -> T {
        if right < left { left } else { right }
    }
}
