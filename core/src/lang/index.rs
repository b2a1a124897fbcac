//! Indexing in kernels.
//!
//! The macros turn `a[i]` into `a[at(i, ..)]`, so rustc still finds the receiver and chooses between `Index` and
//! `IndexMut`, while the library makes the check and the impl that is chosen names its description. A fault
//! gets the line of the brackets, which rustc gives as the caller of `index`.
#![expect(missing_docs, reason = "hidden, and called only by the macros")]

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::describe::{Call, Definition, Describe, Describer, Slot, description_of};
use crate::host::raise;
use crate::{Cause, Element, Space, View, ViewIndex, direct};

/// An index `I` in a place that is written or not (`M`), described by `D`.
pub struct At<I, M, D> {
    pub index: I,
    proved: Proved,
    marker: PhantomData<(M, D)>,
}

/// A bit for each axis of an access that is known to be in range. It is a word, as narrower values pass
/// slowly through the stack of a debug build.
#[derive(Clone, Copy)]
pub struct Proved(pub(crate) usize);

impl Proved {
    pub const NOTHING: Self = Self(0);
}

pub struct Read;
pub struct Write;

#[inline(always)]
pub fn at<I, M, D>(index: I, _: M, proved: Proved, _: Slot<D>) -> At<I, M, D> {
    At { index, proved, marker: PhantomData }
}

/// Describes the indexing of an array, slice or view.
pub enum Builtin {}

impl Describe for Builtin {
    fn describe(describer: &mut Describer<'_>) {
        describer.define(Definition::Indexing);
    }
}

#[inline(always)]
#[track_caller]
fn check(index: usize, len: usize) -> usize {
    if index >= len {
        raise(Cause::OutsideArray { index, len })
    }
    index
}

impl<T, M> Index<At<usize, M, Builtin>> for [T] {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, at: At<usize, M, Builtin>) -> &T {
        &self[check(at.index, self.len())]
    }
}

impl<T, M> IndexMut<At<usize, M, Builtin>> for [T] {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, at: At<usize, M, Builtin>) -> &mut T {
        &mut self[check(at.index, self.len())]
    }
}

/// With an impl for each mode, rustc does not take `At` for the only index of a device's view, and so explains why such
/// a view cannot be indexed outside a kernel.
macro_rules! view_indexing {
    ($($mode:ty),*) => {$(
        impl<T: Element, const R: usize, S: Space, I: ViewIndex<R>> Index<At<I, $mode, Builtin>> for View<T, R, S> {
            type Output = T;

            #[inline(always)]
            #[track_caller]
            fn index(&self, at: At<I, $mode, Builtin>) -> &T {
                // SAFETY: only a `Proof` marks axes as proved, and the element is borrowed through `self`.
                unsafe { direct::shared(self.element(&at.index, at.proved.0)) }
            }
        }

        impl<T: Element, const R: usize, S: Space, I: ViewIndex<R>> IndexMut<At<I, $mode, Builtin>> for View<T, R, S> {
            #[inline(always)]
            #[track_caller]
            fn index_mut(&mut self, at: At<I, $mode, Builtin>) -> &mut T {
                // SAFETY: as above, exclusively.
                unsafe { direct::exclusive(self.element(&at.index, at.proved.0)) }
            }
        }
    )*};
}
view_indexing!(Read, Write);

/// The sibling of a `#[device] impl Index`.
pub trait DeviceIndex<I> {
    type Output: ?Sized;
    #[track_caller]
    fn index_marked_as_device(&self, index: I) -> Call<&Self::Output, impl Describe>;
}

/// The sibling of a `#[device] impl IndexMut`.
pub trait DeviceIndexMut<I>: DeviceIndex<I> {
    #[track_caller]
    fn index_mut_marked_as_device(&mut self, index: I) -> Call<&mut Self::Output, impl Describe>;
}

/// Describes indexing `C` by `I` through a device impl.
pub struct ByImpl<C: ?Sized, I, M>(PhantomData<(I, M, C)>);

impl<C: DeviceIndex<I> + ?Sized, I> Describe for ByImpl<C, I, Read> {
    fn describe(describer: &mut Describer<'_>) {
        description_of(|| C::index_marked_as_device(Slot::NEW.value(), Slot::NEW.value()))(describer);
    }
}

impl<C: DeviceIndexMut<I> + ?Sized, I> Describe for ByImpl<C, I, Write> {
    fn describe(describer: &mut Describer<'_>) {
        description_of(|| C::index_mut_marked_as_device(Slot::NEW.value(), Slot::NEW.value()))(describer);
    }
}
