//! What consumes an iterator, and the iterators that leave items out.

use std::cmp::Ordering;

use granum_macros::{Value, library};
use num_complex::Complex;

use super::sequence::{IntoSequence, Map, Sequence};
use crate::ops::{DeviceAddAssign, DeviceMulAssign, DevicePartialOrd};
use crate::types::Value;
use crate::{Number, Real};

/// An iterator as a counted loop, in which each step gives an item or none.
#[library]
pub trait Walk: Value + Sized {
    type Item: Value;

    fn steps(&self) -> usize;

    /// # Safety
    /// `k` is below the number of steps, and no step is taken twice.
    unsafe fn step(&mut self, k: usize) -> Option<Self::Item>;
}

type Item<W> = <W as Walk>::Item;

#[library]
impl<S: Sequence> Walk for S {
    type Item = S::Item;

    fn steps(&self) -> usize {
        self.size()
    }

    unsafe fn step(&mut self, k: usize) -> Option<S::Item> {
        // SAFETY: steps are items.
        Some(unsafe { self.item(k) })
    }
}

/// A walk that is no sequence.
#[derive(Value)]
pub struct Sparse<W>(W);
#[derive(Value)]
pub struct Filter<W, F>(Map<W, F>);
#[derive(Value)]
pub struct FilterMap<W, F>(Map<W, F>);
#[derive(Value)]
pub struct Mapped<W, F>(Map<W, F>);
#[derive(Value)]
pub struct Dereferenced<W>(W);
#[derive(Value)]
pub struct Numbered<W>(W, usize);

macro_rules! walks {
    ($([$($generics:tt)*] $walk:ty => $item:ty, |$this:ident| $inner:expr, |$found:ident| $make:expr;)*) => {$(
        #[library]
        impl<$($generics)*> Walk for Sparse<$walk> {
            type Item = $item;

            fn steps(&self) -> usize {
                let $this = &self.0;
                $inner.steps()
            }

            unsafe fn step(&mut self, k: usize) -> Option<$item> {
                let $this = &mut self.0;
                // SAFETY: each step is one of the inner walk's.
                if let Some($found) = unsafe { $inner.step(k) } { $make } else { None }
            }
        }
    )*};
}
walks! {
    [W: Walk, F: FnMut(&W::Item) -> bool] Filter<W, F> => W::Item, |w| w.0.inner, |item| if (w.0.function)(&item) { Some(item) } else { None };
    [W: Walk, U: Value, F: FnMut(W::Item) -> Option<U>] FilterMap<W, F> => U, |w| w.0.inner, |item| (w.0.function)(item);
    [W: Walk, U: Value, F: FnMut(W::Item) -> U] Mapped<W, F> => U, |w| w.0.inner, |item| Some((w.0.function)(item));
    ['a, T: Value + Copy + 'a, W: Walk<Item = &'a T>] Dereferenced<W> => T, |w| w.0, |item| Some(*item);
    [W: Walk] Numbered<W> => (usize, W::Item), |w| w.0, |item| { w.1 += 1; Some((w.1 - 1, item)) };
}

#[library]
impl<W: Value> Sparse<W>
where
    Self: Walk,
{
    pub fn map<U, F: FnMut(Item<Self>) -> U>(self, function: F) -> Sparse<Mapped<Self, F>> {
        Sparse(Mapped(Map { inner: self, function }))
    }
    pub fn copied(self) -> Sparse<Dereferenced<Self>> {
        Sparse(Dereferenced(self))
    }
    pub fn enumerate(self) -> Sparse<Numbered<Self>> {
        Sparse(Numbered(self, 0))
    }
}

/// What a `for` loop in a kernel can run over.
#[library]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot loop over `{Self}`",
    note = "kernels loop over integer ranges, arrays, slices, and the `iter()` of these or of a view with one axis"
)]
pub trait IntoWalk: Value + Sized {
    type Walk: Walk;

    fn into_walk(self) -> Self::Walk;
}

#[library]
#[diagnostic::do_not_recommend]
impl<S: IntoSequence> IntoWalk for S {
    type Walk = S::Sequence;

    fn into_walk(self) -> S::Sequence {
        self.into_sequence()
    }
}

#[library]
#[diagnostic::do_not_recommend]
impl<W: Value> IntoWalk for Sparse<W>
where
    Self: Walk,
{
    type Walk = Self;

    fn into_walk(self) -> Self {
        self
    }
}

/// What `sum` and `product` give.
#[library]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot sum or multiply an iterator to `{Self}`",
    note = "use `fold`"
)]
pub trait Total: Value + Sized {
    fn empty_sum() -> Self;
    fn empty_product() -> Self;
}

#[library]
impl<T: Number> Total for T {
    /// -0 for floats, as in `std`.
    fn empty_sum() -> T {
        T::of(-0.0)
    }
    fn empty_product() -> T {
        T::ONE
    }
}

#[library]
impl<T: Real> Total for Complex<T> {
    fn empty_sum() -> Self {
        Complex::zero()
    }
    fn empty_product() -> Self {
        Complex::one()
    }
}

#[library(declare)]
impl<W: Walk + IntoWalk<Walk = W>> WalkMethods<W> for W {
    fn filter<F: FnMut(&Item<W>) -> bool>(self, function: F) -> Sparse<Filter<W, F>> {
        Sparse(Filter(Map { inner: self, function }))
    }
    fn filter_map<U, F: FnMut(Item<W>) -> Option<U>>(self, function: F) -> Sparse<FilterMap<W, F>> {
        Sparse(FilterMap(Map { inner: self, function }))
    }
    fn fold<B: Value>(self, initial: B, mut function: impl FnMut(B, Item<W>) -> B) -> B {
        let mut folded = initial;
        for item in self {
            folded = function(folded, item);
        }
        folded
    }
    fn for_each(self, mut function: impl FnMut(Item<W>)) {
        for item in self {
            function(item);
        }
    }
    fn reduce(self, mut function: impl FnMut(Item<W>, Item<W>) -> Item<W>) -> Option<Item<W>> {
        self.fold(None, |folded, item| Some(if let Some(folded) = folded { function(folded, item) } else { item }))
    }
    fn count(self) -> usize {
        self.fold(0, |count, _| count + 1)
    }
    fn last(self) -> Option<Item<W>> {
        self.fold(None, |_, item| Some(item))
    }
    #[track_caller]
    fn sum<T: Total + DeviceAddAssign<Item<W>>>(self) -> T {
        let mut sum = T::empty_sum();
        for item in self {
            sum += item;
        }
        sum
    }
    #[track_caller]
    fn product<T: Total + DeviceMulAssign<Item<W>>>(self) -> T {
        let mut product = T::empty_product();
        for item in self {
            product *= item;
        }
        product
    }
    fn find_map<U: Value>(self, mut function: impl FnMut(Item<W>) -> Option<U>) -> Option<U> {
        for item in self {
            if let Some(found) = function(item) {
                return Some(found);
            }
        }
        None
    }
    fn find(self, mut test: impl FnMut(&Item<W>) -> bool) -> Option<Item<W>> {
        self.find_map(|item| if test(&item) { Some(item) } else { None })
    }
    fn position(self, mut test: impl FnMut(Item<W>) -> bool) -> Option<usize> {
        let mut position = 0usize;
        for item in self {
            if test(item) {
                return Some(position);
            }
            position = position.wrapping_add(1);
        }
        None
    }
    fn any(self, test: impl FnMut(Item<W>) -> bool) -> bool {
        self.position(test).is_some()
    }
    fn all(self, mut test: impl FnMut(Item<W>) -> bool) -> bool {
        !self.any(|item| !test(item))
    }
    /// Of equal items the first, as in `std`.
    fn min_by(self, mut compare: impl FnMut(&Item<W>, &Item<W>) -> Ordering) -> Option<Item<W>> {
        self.reduce(|best, item| if compare(&best, &item) == Ordering::Greater { item } else { best })
    }
    /// Of equal items the last, as in `std`.
    fn max_by(self, mut compare: impl FnMut(&Item<W>, &Item<W>) -> Ordering) -> Option<Item<W>> {
        self.reduce(|best, item| if compare(&best, &item) == Ordering::Greater { best } else { item })
    }
    fn min(self) -> Option<Item<W>>
    where
        Item<W>: Ord + DevicePartialOrd,
    {
        self.reduce(|best, item| if best > item { item } else { best })
    }
    fn max(self) -> Option<Item<W>>
    where
        Item<W>: Ord + DevicePartialOrd,
    {
        self.reduce(|best, item| if best > item { best } else { item })
    }
    fn min_by_key<K: Ord + DevicePartialOrd>(self, mut key: impl FnMut(&Item<W>) -> K) -> Option<Item<W>> {
        let keyed = self.filter_map(|item| Some((key(&item), item)));
        Some(keyed.reduce(|best, item| if best.0 > item.0 { item } else { best })?.1)
    }
    fn max_by_key<K: Ord + DevicePartialOrd>(self, mut key: impl FnMut(&Item<W>) -> K) -> Option<Item<W>> {
        let keyed = self.filter_map(|item| Some((key(&item), item)));
        Some(keyed.reduce(|best, item| if best.0 > item.0 { best } else { item })?.1)
    }
}
