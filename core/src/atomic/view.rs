//! Atomic views.

use std::marker::PhantomData;

use super::cells::Cells;
use super::{AtomicNumber, measures, shared_by_all};
use crate::partition::shared_piece;
use crate::{DeviceType, Int, Space, View, ViewIndex, device};

/// Gives every iteration an [`AtomicView`]: see [`View::atomic`].
#[derive(DeviceType)]
pub struct Atomics<'a, T: AtomicNumber, const R: usize, S: Space>((Cells<T, R, S>,), PhantomData<&'a mut T>);

shared_by_all!(Atomics[T: AtomicNumber, const R: usize, S: Space][T, R, S] => AtomicView);
measures!(AtomicView);

shared_piece! {
    /// A view whose elements any iteration can change, each operation as one indivisible step.
    ///
    /// The order of operations is unspecified, and they order no other access. Integers wrap. In code that a whole team
    /// runs, an operation happens once. An index outside the view is a fault.
    AtomicView[T: AtomicNumber, const R: usize, S: Space][T, R, S](Cells<T, R, S>)
}

#[device]
impl<T: AtomicNumber, const R: usize, S: Space> View<T, R, S> {
    /// As an output of a launch or of a nested loop, gives every iteration the whole view as an [`AtomicView`].
    pub fn atomic(&mut self) -> Atomics<'_, T, R, S> {
        // SAFETY: the output borrows `self`.
        Atomics((unsafe { Cells::of(self) },), PhantomData)
    }
}

macro_rules! fetches {
    ($bound:ident: $($(#[$doc:meta])* $name:ident $cells:ident)*) => {
        #[device]
        impl<T: AtomicNumber + $bound, const R: usize, S: Space> AtomicView<T, R, S> {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name<I: ViewIndex<R>>(&self, index: I, value: T) -> T {
                self.0.$cells(index.axes(), value, T::ZERO)
            }
        )*}
    };
}

fetches! {
    AtomicNumber:
    /// Replaces an element, and gives what it was.
    swap swap
    /// Adds to an element, and gives what it was.
    fetch_add add
    /// Subtracts from an element, and gives what it was.
    fetch_sub sub
    /// Lowers an element to `value`, and gives what it was. A NaN is ignored, and -0 is below +0.
    fetch_min least
    /// Raises an element to `value`, and gives what it was. A NaN is ignored, and -0 is below +0.
    fetch_max greatest
}

fetches! {
    Int:
    /// Applies `&` to an element, and gives what it was.
    fetch_and and
    /// Applies `|` to an element, and gives what it was.
    fetch_or or
    /// Applies `^` to an element, and gives what it was.
    fetch_xor xor
}

#[device]
impl<T: AtomicNumber, const R: usize, S: Space> AtomicView<T, R, S> {
    /// Reads an element.
    #[track_caller]
    pub fn load<I: ViewIndex<R>>(&self, index: I) -> T {
        self.0.load(index.axes(), T::ZERO, T::ZERO)
    }

    /// Replaces an element.
    #[track_caller]
    pub fn store<I: ViewIndex<R>>(&self, index: I, value: T) {
        self.0.store(index.axes(), value, T::ZERO);
    }

    /// Replaces an element by `new` if it has the bits of `current`. Gives what it was, as `Ok` if it was replaced.
    #[track_caller]
    pub fn compare_exchange<I: ViewIndex<R>>(&self, index: I, current: T, new: T) -> Result<T, T> {
        let found = self.0.exchange(index.axes(), new, current);
        if found.has_bits_of(current) { Ok(found) } else { Err(found) }
    }

    /// Replaces an element by `next` of it, and gives what it was. `next` runs again if the element changed meanwhile.
    #[track_caller]
    pub fn update<I: ViewIndex<R>>(&self, index: I, next: impl Fn(T) -> T) -> T {
        let mut seen = self.load(index);
        while let Err(found) = self.compare_exchange(index, seen, next(seen)) {
            seen = found;
        }
        seen
    }
}
