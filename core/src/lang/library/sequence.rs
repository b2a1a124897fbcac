//! Iterators in kernels. Each knows its length and can make any of its items, so every loop is a counted one.

use std::marker::PhantomData;
use std::mem::offset_of;
use std::ops::Range;

use granum_macros::{Value, library};

use crate::types::{Field, Type, Value};
use crate::{Element, Int, Number, Space, View};

/// An iterator in a kernel.
#[library]
pub trait Sequence: Value + Sized {
    type Item: Value;

    /// The number of items, or `usize::MAX` if there are more.
    fn size(&self) -> usize;

    /// # Safety
    /// `k` is below the size, and no item is asked for twice.
    unsafe fn item(&mut self, k: usize) -> Self::Item;
}

/// What a `for` loop in a kernel can run over.
#[library]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot loop over `{Self}`",
    note = "kernels loop over integer ranges, arrays, slices, and the `iter()` of these or of a view with one axis"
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

/// `len` items of a sequence, from `first` in steps of `step`, which wraps to go backwards.
#[derive(Value)]
pub struct Strided<S> {
    inner: S,
    first: usize,
    step: usize,
    len: usize,
}

pub struct Map<S, F> {
    inner: S,
    function: F,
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
    [T: Int] Inclusive<T> => T, |r| if r.start <= r.end { distance(r.start, r.end).saturating_add(1) } else { 0 }, |k| r.start.wrapping_add(k.cast());
    [T: Value + Copy, const N: usize] Owned<T, N> => T, |owned| N, |k| owned.array[k];
    ['a, T: Value] Iter<'a, T> => &'a T, |iter| iter.len, |k| &*iter.start.wrapping_offset(iter.stride.wrapping_mul(k as isize));
    ['a, T: Value] IterMut<'a, T> => &'a mut T, |iter| iter.len, |k| &mut *iter.start.wrapping_offset(iter.stride.wrapping_mul(k as isize));
    [S: Sequence] Enumerate<S> => (usize, S::Item), |s| s.0.size(), |k| (k, s.0.item(k));
    ['a, T: Value + Copy + 'a, S: Sequence<Item = &'a T>] Copied<S> => T, |s| s.0.size(), |k| *s.0.item(k);
    [A: Sequence, B: Sequence] Zip<A, B> => (A::Item, B::Item), |s| s.0.size().min(s.1.size()), |k| (s.0.item(k), s.1.item(k));
    [S: Sequence] Strided<S> => S::Item, |s| s.len, |k| s.inner.item(s.first.wrapping_add(k.wrapping_mul(s.step)));
    [S: Sequence, U: Value, F: FnMut(S::Item) -> U] Map<S, F> => U, |s| s.inner.size(), |k| (s.function)(s.inner.item(k));
}

/// An item that `sum` and `product` take: a number, or a reference to one.
#[library]
pub trait Term<T>: Value + Sized {
    fn number(self) -> T;
}

#[library]
impl<T: Number> Term<T> for T {
    fn number(self) -> T {
        self
    }
}

#[library]
impl<T: Number> Term<T> for &T {
    fn number(self) -> T {
        *self
    }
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
    fn step_by(self, step: usize) -> Strided<S> {
        assert!(step != 0, "assertion failed: step != 0");
        Strided { len: self.size().div_ceil(step), inner: self, first: 0, step }
    }
    fn skip(self, count: usize) -> Strided<S> {
        Strided { len: self.size().saturating_sub(count), inner: self, first: count, step: 1 }
    }
    fn take(self, count: usize) -> Strided<S> {
        Strided { len: self.size().min(count), inner: self, first: 0, step: 1 }
    }
    fn fold<B: Value>(self, initial: B, mut function: impl FnMut(B, Item<S>) -> B) -> B {
        let mut folded = initial;
        for item in self {
            folded = function(folded, item);
        }
        folded
    }
    fn for_each(self, mut function: impl FnMut(Item<S>)) {
        for item in self {
            function(item);
        }
    }
    /// Starts from -0 for floats, as `std` does.
    #[track_caller]
    fn sum<T: Number>(self) -> T
    where
        Item<S>: Term<T>,
    {
        let mut sum = T::of(-0.0);
        for item in self {
            sum += item.number();
        }
        sum
    }
    #[track_caller]
    fn product<T: Number>(self) -> T
    where
        Item<S>: Term<T>,
    {
        let mut product = T::ONE;
        for item in self {
            product *= item.number();
        }
        product
    }
    fn position(self, mut test: impl FnMut(Item<S>) -> bool) -> Option<usize> {
        for (k, item) in self.enumerate() {
            if test(item) {
                return Some(k);
            }
        }
        None
    }
    fn any(self, test: impl FnMut(Item<S>) -> bool) -> bool {
        self.position(test).is_some()
    }
    fn all(self, mut test: impl FnMut(Item<S>) -> bool) -> bool {
        !self.any(|item| !test(item))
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
