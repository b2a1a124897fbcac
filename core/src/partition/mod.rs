//! Partitions: how an output is shared out so that no two iterations write the same element.

mod handles;
mod indices;
mod regular;
mod segments;
mod slab;
mod sugar;
mod validated;

use std::marker::PhantomData;

pub(crate) use handles::shared_piece;
pub use indices::UniqueIndices;
pub use segments::Offsets;
pub use slab::OtherSlabs;
pub use sugar::{WrittenByKernel, written};

use crate::reach::Reach;
use crate::team::Demand;
use crate::types::Value;
use crate::{Coordinates, DeviceType, device};

/// An output that is divided into one piece for each index `I` of a launch.
///
/// # Safety
/// The pieces of two different indices share no element, unless they touch it only atomically, and nothing else can
/// reach them while `self` lives.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no piece for an index of type `{I}`",
    note = "`elements()` needs an index for each axis, `rows()` and `columns()` one fewer, `chunks(n)` a single one, and `tiles(..)` one for each axis"
)]
pub unsafe trait Partition<I: Coordinates>: DeviceType {
    /// What one iteration gets a `&mut` to.
    type Piece: Value + ?Sized + 'static;

    /// Whether this index has a piece, and with it each index that is nowhere greater.
    fn has_piece(&self, index: I) -> bool;

    /// Says how many pieces there are, for an error.
    #[host]
    fn describe(&self) -> String;

    #[doc(hidden)]
    #[host]
    #[inline(always)]
    fn reserve(&self, _demand: &mut Demand) {}

    #[doc(hidden)]
    #[host]
    #[inline(always)]
    fn show_rows(&self, _reach: &mut Reach<'_>) {}

    /// The piece of an index.
    ///
    /// # Safety
    /// The index has a piece, no other copy of `self` is asked for it, and a launch has accepted `self` if that is
    /// scratch.
    unsafe fn piece(&mut self, index: I) -> &mut Self::Piece;
}

/// The outputs of a host-only launch: `()`, a [`Partition`], or a tuple of partitions.
///
/// # Safety
/// As for [`Partition`].
pub unsafe trait Outputs<I: Coordinates>: DeviceType {
    /// A `&mut` to the piece of each output.
    type Pieces<'p>: Value;

    /// Shows each partition to a launch.
    #[doc(hidden)]
    fn claim(&self, reach: &mut Reach<'_>);

    /// # Safety
    /// As for [`Partition::piece`], with `this` borrowed for `'p`.
    #[doc(hidden)]
    unsafe fn pieces<'p>(this: *mut Self, index: I) -> Self::Pieces<'p>;
}

// SAFETY: forwards to the partition.
unsafe impl<I: Coordinates, P: Partition<I> + Single> Outputs<I> for P {
    type Pieces<'p> = &'p mut P::Piece;

    #[inline(always)]
    fn claim(&self, reach: &mut Reach<'_>) {
        reach.partition(self, PhantomData);
    }

    #[inline(always)]
    unsafe fn pieces<'p>(this: *mut Self, index: I) -> &'p mut P::Piece {
        // SAFETY: the caller's duties are the same.
        unsafe { &mut *std::ptr::from_mut((*this).piece(index)) }
    }
}

/// Tells the library's partitions of views from tuples, which coherence cannot.
pub trait Single {}

macro_rules! tuples {
    ($(($($index:tt $name:ident)*))*) => {$(
        // SAFETY: each member borrows its own view.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "the empty tuple")]
        unsafe impl<I: Coordinates, $($name: Partition<I>),*> Outputs<I> for ($($name,)*) {
            type Pieces<'p> = ($(&'p mut $name::Piece,)*);

            #[inline(always)]
            fn claim(&self, reach: &mut Reach<'_>) {
                $(reach.partition(&self.$index, PhantomData);)*
            }

            #[inline(always)]
            unsafe fn pieces<'p>(this: *mut Self, index: I) -> Self::Pieces<'p> {
                // SAFETY: the caller's duties are the same.
                unsafe { ($(&mut *std::ptr::from_mut((*this).$index.piece(index)),)*) }
            }
        }
    )*};
}
tuples!(() (0 A) (0 A 1 B) (0 A 1 B 2 C) (0 A 1 B 2 C 3 D) (0 A 1 B 2 C 3 D 4 E) (0 A 1 B 2 C 3 D 4 E 5 F));
