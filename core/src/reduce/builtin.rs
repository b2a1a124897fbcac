//! The built-in reducers.

use num_complex::Complex;

use super::{LANES, Reduction, fold_leaf};
use crate::domain::Bounds;
use crate::types::{Bits, ScalarType, Type};
use crate::{Coordinates, Element, Int, Number, Real, device};

/// A value that [`Sum`] can add up: numbers, complex numbers, and arrays of them. Put `#[device]` on your own impl.
#[device]
pub trait Summand: Element {
    /// Whether a sum is the same in any order.
    const EXACT: bool = false;

    /// The sum of nothing.
    fn nothing() -> Self;

    /// The sum of two values. Integers wrap.
    fn plus(self, other: Self) -> Self;
}

pub(super) const fn is_float<T: Element>() -> bool {
    matches!(T::TYPE, Type::Scalar(ScalarType::Float(_)))
}

#[device]
impl<T: Number> Summand for T {
    const EXACT: bool = !is_float::<T>();

    fn nothing() -> T {
        T::ZERO
    }

    #[inline(always)]
    fn plus(self, other: T) -> T {
        self.unchecked_sum(other)
    }
}

#[device]
impl<T: Real> Summand for Complex<T> {
    fn nothing() -> Self {
        Complex { re: T::ZERO, im: T::ZERO }
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }
}

#[device]
impl<T: Summand, const N: usize> Summand for [T; N] {
    const EXACT: bool = T::EXACT;

    fn nothing() -> Self {
        [T::nothing(); N]
    }

    fn plus(mut self, other: Self) -> Self {
        for k in 0..N {
            self[k] = self[k].plus(other[k]);
        }
        self
    }
}

macro_rules! reducers {
    ($($(#[$doc:meta])* $name:ident [$($generics:tt)*] $t:ty, $ordered:expr, $identity:expr, |$a:ident, $b:ident| $combine:expr $(, better: $better:tt)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, Element)]
        pub struct $name;

        #[device]
        impl<$($generics)*> Reduction<$t> for $name {
            type Output<I> = $t;
            type Partial = $t;
            const ORDERED: bool = $ordered;
            const ONE_PASS: bool = stringify!($($better)?).is_empty() || !is_float::<$t>();

            fn identity(&self) -> $t {
                $identity
            }

            #[inline(always)]
            fn lift(&self, item: $t, _: usize) -> $t {
                item
            }

            #[inline(always)]
            fn combine(&self, $a: $t, $b: $t) -> $t {
                $combine
            }

            #[host]
            fn finish<I: Coordinates>(&self, total: $t, _: &Bounds<I>) -> $t {
                total
            }

            $(/// A bare comparison is one instruction, and is right unless the result is a zero, whose sign it may miss.
            /// Where it is a branch, as in a debug build, starting from an earlier result makes it predictable.
            #[host]
            #[inline(always)]
            fn leaf<U>(&self, items: &[U], item: impl Fn(&U) -> $t, _: usize, earlier: Option<$t>) -> $t {
                let start = earlier.filter(|earlier| *earlier != <$t>::ZERO).unwrap_or($identity);
                let best = fold_leaf(false, items, start, #[inline(always)] |value, _| item(value), #[inline(always)] |a, b| if b $better a { b } else { a });
                if !is_float::<$t>() || best != <$t>::ZERO {
                    return best;
                }
                items.iter().fold(best, |best, value| Reduction::combine(self, best, item(value)))
            })?
        }
    )*};
}

reducers! {
    /// The sum, or zero for an empty range. Integers wrap.
    Sum [T: Summand] T, !T::EXACT, T::nothing(), |a, b| a.plus(b);
    /// The product, or one for an empty range. Integers wrap.
    Product [T: Number] T, is_float::<T>(), T::ONE, |a, b| a.unchecked_product(b);
    /// The least value. It ignores NaN and puts -0 below +0; with no other value it is `MAX` or infinity.
    Min [T: Number] T, false, T::GREATEST, |a, b| a.min(b), better: <;
    /// The greatest value. It ignores NaN and puts -0 below +0; with no other value it is `MIN` or minus infinity.
    Max [T: Number] T, false, T::LEAST, |a, b| a.max(b), better: >;
    /// Whether every value is true. Every iteration runs.
    All [] bool, false, true, |a, b| a & b;
    /// Whether any value is true. Every iteration runs.
    Any [] bool, false, false, |a, b| a | b;
    /// The bitwise and.
    BitAnd [T: Int] T, false, !T::ZERO, |a, b| a & b;
    /// The bitwise or.
    BitOr [T: Int] T, false, T::ZERO, |a, b| a | b;
    /// The exclusive or, of integers or of `bool`.
    BitXor [T: Bits] T, false, T::default(), |a, b| a ^ b;
}

/// Whether two numbers are equal, telling -0 from +0.
#[device]
fn identical<T: Number>(a: T, b: T) -> bool {
    if const { is_float::<T>() } { (a == b) & (a.cast::<f64>().to_bits() == b.cast::<f64>().to_bits()) } else { a == b }
}

macro_rules! locating {
    ($($(#[$doc:meta])* $name:ident $plain:ident $worst:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, Element)]
        pub struct $name;

        #[device]
        impl<T: Number> Reduction<T> for $name {
            type Output<I> = Option<(T, I)>;
            /// The value and its position, which is `usize::MAX` for none.
            type Partial = (T, usize);
            const ORDERED: bool = false;
            const NUMBERED: bool = true;

            fn identity(&self) -> (T, usize) {
                (T::$worst, usize::MAX)
            }

            fn lift(&self, item: T, position: usize) -> (T, usize) {
                if identical(item, item) { (item, position) } else { (T::$worst, usize::MAX) }
            }

            fn combine(&self, left: (T, usize), right: (T, usize)) -> (T, usize) {
                let best = Reduction::combine(&$plain, left.0, right.0);
                let stays = identical(best, left.0) & (!identical(best, right.0) | (left.1 < right.1));
                (best, if stays { left.1 } else { right.1 })
            }

            #[host]
            fn finish<I: Coordinates>(&self, (value, position): (T, usize), bounds: &Bounds<I>) -> Option<(T, I)> {
                (position != usize::MAX).then(|| (value, bounds.index(position)))
            }

            /// Finds the value first, which vectorises, and its position only if it can win.
            #[host]
            #[inline(always)]
            fn leaf<U>(&self, items: &[U], item: impl Fn(&U) -> T, first: usize, earlier: Option<(T, usize)>) -> (T, usize) {
                let best = $plain.leaf(items, #[inline(always)] |value| item(value), first, earlier.map(|earlier| earlier.0));
                if earlier.is_some_and(|earlier| Reduction::<T>::combine(self, earlier, (best, first)).1 == earlier.1) {
                    return Reduction::<T>::identity(self);
                }
                let is_best = |other: &U| item(other) == best && identical(best, item(other));
                let (rows, _) = items.as_chunks::<LANES>();
                let skipped = LANES * rows.iter().take_while(|row| !row.iter().fold(false, |any, other| any | (item(other) == best))).count();
                (best, items[skipped..].iter().position(is_best).map_or(usize::MAX, |k| first + skipped + k))
            }
        }
    )*};
}

locating! {
    /// The least value, as [`Min`] finds it, and its lowest index; `None` if there is nothing but NaN.
    MinLoc Min GREATEST;
    /// The greatest value, as [`Max`] finds it, and its lowest index; `None` if there is nothing but NaN.
    MaxLoc Max LEAST;
}
