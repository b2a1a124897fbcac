//! Iterators in kernels. Each knows its length and can make any of its items, so every loop is a counted one.

use std::marker::PhantomData;
use std::mem::offset_of;
use std::ops::{Range, RangeFrom};

use granum_macros::{Value, library};

use crate::types::{Field, Type, Value};
use crate::{Element, Int, Number, Space, View};

/// An iterator that can make its items in any order.
#[library]
pub trait Sequence: Value + Sized {
    type Item: Value;

    /// The number of items, or `usize::MAX` if there are more.
    fn size(&self) -> usize;

    /// # Safety
    /// `k` is below the size, and no item is asked for twice.
    unsafe fn item(&mut self, k: usize) -> Self::Item;
}

/// What `zip` and `chain` take.
#[library]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot iterate over `{Self}` here",
    note = "use an integer range, an array, a slice, or the `iter()` of these or of a view with one axis; `filter` comes after `zip`"
)]
pub trait IntoSequence: Value + Sized {
    type Sequence: Sequence;

    fn into_sequence(self) -> Self::Sequence;
    fn into_iter(self) -> Self::Sequence {
        IntoSequence::into_sequence(self)
    }
}

type Item<S> = <S as Sequence>::Item;

macro_rules! into_sequences {
    ($([$($generics:tt)*] $from:ty => $to:ty, |$this:ident| $convert:expr;)*) => {$(
        #[library]
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> IntoSequence for $from {
            type Sequence = $to;

            fn into_sequence(self) -> $to {
                let $this = self;
                $convert
            }
        }
    )*};
}
into_sequences! {
    [S: Sequence] S => S, |sequence| sequence;
    [T: Value + Copy, const N: usize] [T; N] => Owned<T, N>, |array| Owned { array };
    ['a, T: Value, const N: usize] &'a [T; N] => Iter<'a, T>, |array| array.iter();
    ['a, T: Value, const N: usize] &'a mut [T; N] => IterMut<'a, T>, |array| array.iter_mut();
    ['a, T: Value] &'a [T] => Iter<'a, T>, |slice| slice.iter();
    ['a, T: Value] &'a mut [T] => IterMut<'a, T>, |slice| slice.iter_mut();
}

/// `start..=end`.
#[derive(Clone, Copy, Value)]
pub struct Inclusive<T> {
    pub start: T,
    pub end: T,
}

#[derive(Value)]
pub struct Owned<T, const N: usize> {
    array: [T; N],
}

#[derive(Value)]
pub struct Iter<'a, T> {
    pub(super) start: *mut T,
    pub(super) len: usize,
    pub(super) stride: isize,
    pub(super) borrow: PhantomData<&'a T>,
}

#[derive(Value)]
pub struct IterMut<'a, T> {
    pub(super) start: *mut T,
    pub(super) len: usize,
    pub(super) stride: isize,
    pub(super) borrow: PhantomData<&'a mut T>,
}

#[derive(Value)]
pub struct Enumerate<S>(S);
#[derive(Value)]
pub struct Copied<S>(S);
#[derive(Value)]
pub struct Zip<A, B>(A, B);
#[derive(Value)]
pub struct Chain<A, B>(A, B);

/// `count` slices of `size` elements, `step` apart, of which the last may be cut short. `R` is `&[T]` or `&mut [T]`.
#[derive(Value)]
pub struct Runs<T, R> {
    pub(super) start: *mut T,
    pub(super) len: usize,
    pub(super) count: usize,
    pub(super) size: usize,
    pub(super) step: usize,
    pub(super) borrow: PhantomData<R>,
}

/// A sequence whose items can be passed over without changing those that follow.
#[diagnostic::on_unimplemented(message = "in a kernel, `skip` and `step_by` must come before `map`")]
pub trait Skippable {}

macro_rules! skippable {
    ($([$($generics:tt)*] $sequence:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Skippable for $sequence {}
    )*};
}
skippable! {
    [T] Range<T>, [T] RangeFrom<T>, [T] Inclusive<T>, [T, const N: usize] Owned<T, N>, [T] Iter<'_, T>, [T] IterMut<'_, T>, [T, R] Runs<T, R>,
    [S: Skippable] Enumerate<S>, [S: Skippable] Copied<S>, [S: Skippable] Strided<S>,
    [A: Skippable, B: Skippable] Zip<A, B>, [A: Skippable, B: Skippable] Chain<A, B>
}

/// `len` items of a sequence, from `first` in steps of `step`, which wraps to go backwards.
#[derive(Value)]
pub struct Strided<S> {
    inner: S,
    first: usize,
    step: usize,
    len: usize,
}

pub struct Map<S, F> {
    pub(super) inner: S,
    pub(super) function: F,
}

// SAFETY: the closure's own description replaces the unknown type.
unsafe impl<S: Value, F> Value for Map<S, F> {
    const TYPE: &'static Type<'static> = &Type::host_struct(
        &[
            Field { name: "inner", ty: S::TYPE, offset: offset_of!(Self, inner) },
            Field { name: "function", ty: &Type::Unknown, offset: offset_of!(Self, function) },
        ],
        size_of::<Self>(),
        align_of::<Self>(),
    );
}

#[crate::device]
fn distance<T: Int>(start: T, end: T) -> usize {
    let distance = start.abs_diff(end);
    if T::BITS > usize::BITS && distance > usize::MAX.cast() { usize::MAX } else { distance.cast() }
}

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty => $item:ty, |$this:ident| $size:expr, |$k:ident| $make:expr;)*) => {$(
        #[library]
        impl<$($generics)*> Sequence for $sequence {
            type Item = $item;

            fn size(&self) -> usize {
                let $this = self;
                $size
            }

            unsafe fn item(&mut self, $k: usize) -> $item {
                let $this = self;
                // SAFETY: each `k` below this size maps to its own item of each inner sequence.
                unsafe { $make }
            }
        }
    )*};
}
sequences! {
    [T: Int] Range<T> => T, |r| if r.start < r.end { distance(r.start, r.end) } else { 0 }, |k| r.start.wrapping_add(k.cast());
    [T: Int] RangeFrom<T> => T, |r| usize::MAX, |k| r.start.wrapping_add((k - k.min(1)).cast()) + k.min(1).cast::<T>();
    [T: Int] Inclusive<T> => T, |r| if r.start <= r.end { distance(r.start, r.end).saturating_add(1) } else { 0 }, |k| r.start.wrapping_add(k.cast());
    [T: Value + Copy, const N: usize] Owned<T, N> => T, |owned| N, |k| owned.array[k];
    ['a, T: Value] Iter<'a, T> => &'a T, |iter| iter.len, |k| &*iter.start.wrapping_offset(iter.stride.wrapping_mul(k as isize));
    ['a, T: Value] IterMut<'a, T> => &'a mut T, |iter| iter.len, |k| &mut *iter.start.wrapping_offset(iter.stride.wrapping_mul(k as isize));
    [S: Sequence] Enumerate<S> => (usize, S::Item), |s| s.0.size(), |k| (k, s.0.item(k));
    ['a, T: Value + Copy + 'a, S: Sequence<Item = &'a T>] Copied<S> => T, |s| s.0.size(), |k| *s.0.item(k);
    [A: Sequence, B: Sequence] Zip<A, B> => (A::Item, B::Item), |s| s.0.size().min(s.1.size()), |k| (s.0.item(k), s.1.item(k));
    [A: Sequence, B: Sequence<Item = A::Item>] Chain<A, B> => A::Item, |s| s.0.size().saturating_add(s.1.size()), |k| if k < s.0.size() { s.0.item(k) } else { s.1.item(k - s.0.size()) };
    ['a, T: Value] Runs<T, &'a [T]> => &'a [T], |s| s.count, |k| s.start.wrapping_offset((k * s.step) as isize).slice(s.size.min(s.len - k * s.step));
    ['a, T: Value] Runs<T, &'a mut [T]> => &'a mut [T], |s| s.count, |k| s.start.wrapping_offset((k * s.step) as isize).slice_mut(s.size.min(s.len - k * s.step));
    [S: Sequence] Strided<S> => S::Item, |s| s.len, |k| s.inner.item(s.first.wrapping_add(k.wrapping_mul(s.step)));
    [S: Sequence, U: Value, F: FnMut(S::Item) -> U] Map<S, F> => U, |s| s.inner.size(), |k| (s.function)(s.inner.item(k));
}

#[library(declare)]
impl<S: Sequence> SequenceMethods<S> for S {
    fn len(&self) -> usize {
        self.size()
    }
    fn enumerate(self) -> Enumerate<S> {
        Enumerate(self)
    }
    fn copied(self) -> Copied<S> {
        Copied(self)
    }
    fn cloned<'a, T: crate::Scalar>(self) -> Copied<S>
    where
        S: Sequence<Item = &'a T>,
    {
        Copied(self)
    }
    fn zip<B: IntoSequence>(self, other: B) -> Zip<S, B::Sequence> {
        Zip(self, other.into_sequence())
    }
    fn map<U, F: FnMut(Item<S>) -> U>(self, function: F) -> Map<S, F> {
        Map { inner: self, function }
    }
    #[track_caller]
    fn rev(self) -> Strided<S> {
        let len = self.size();
        assert!(len < usize::MAX, "this range is too long to reverse");
        Strided { inner: self, first: len.wrapping_sub(1), step: usize::MAX, len }
    }
    #[track_caller]
    fn step_by(self, step: usize) -> Strided<S>
    where
        S: Skippable,
    {
        assert!(step != 0, "assertion failed: step != 0");
        Strided { len: self.size().div_ceil(step), inner: self, first: 0, step }
    }
    fn skip(self, count: usize) -> Strided<S>
    where
        S: Skippable,
    {
        Strided { len: self.size().saturating_sub(count), inner: self, first: count, step: 1 }
    }
    fn take(self, count: usize) -> Strided<S> {
        Strided { len: self.size().min(count), inner: self, first: 0, step: 1 }
    }
    fn chain<B: IntoSequence>(self, other: B) -> Chain<S, B::Sequence> {
        Chain(self, other.into_sequence())
    }
}

#[library(declare)]
impl<T: Number> RangeMethods<T> for Range<T> {
    fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value < self.end
    }
}

#[library]
impl<T: Number> RangeMethods<T> for Inclusive<T> {
    fn contains(&self, value: &T) -> bool {
        self.start <= *value && *value <= self.end
    }
}

#[library]
impl<T: Element, S: Space> View<T, 1, S> {
    pub fn iter(&self) -> Iter<'_, T> {
        let start = if self.is_empty() { self.header.data } else { self.opened() };
        Iter { start, len: self.len(), stride: self.header.strides[0], borrow: PhantomData }
    }

    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        let Iter { start, len, stride, .. } = self.iter();
        IterMut { start, len, stride, borrow: PhantomData }
    }

    /// The address of the elements. Indexing refuses a view that the host may not touch.
    fn opened(&self) -> *mut T {
        let _ = &self[0];
        self.header.data
    }
}
