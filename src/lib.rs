#![doc = include_str!("../README.md")]

mod any_space;
#[cfg(doctest)]
mod manual;
#[cfg(feature = "npy")]
pub mod npy;

pub use any_space::AnySpace;
pub use granum_algorithms as algorithms;
pub use granum_core::*;
#[cfg(feature = "cuda")]
pub use granum_cuda::{Cuda, CudarcSlice, MemoryUse};
pub use granum_random as random;
#[cfg(feature = "rayon")]
pub use granum_rayon::Rayon;
pub use granum_serial::Serial;

/// An array of `T` with `R` axes in the memory of space `S`. Its methods are on [`granum_core::View`].
pub type View<T, const R: usize, S = AnySpace> = granum_core::View<T, R, S>;
/// A view that owns its memory: see [`granum_core::OwnedView`].
pub type OwnedView<T, const R: usize, S = AnySpace> = granum_core::OwnedView<T, R, S>;
/// A view over the memory of another library: see [`granum_core::ForeignView`].
pub type ForeignView<T, const R: usize, S = AnySpace> = granum_core::ForeignView<T, R, S>;
/// A shared borrow of a view or of part of one: see [`granum_core::SubView`].
pub type SubView<'a, T, const R: usize, S = AnySpace> = granum_core::SubView<'a, T, R, S>;
/// An exclusive borrow of a view or of part of one: see [`granum_core::SubViewMut`].
pub type SubViewMut<'a, T, const R: usize, S = AnySpace> = granum_core::SubViewMut<'a, T, R, S>;
/// A view whose elements any iteration can change: see [`granum_core::AtomicView`].
pub type AtomicView<T, const R: usize, S = AnySpace> = granum_core::AtomicView<T, R, S>;

/// The names that most programs need.
pub mod prelude {
    pub use granum_core::prelude::*;
    pub use granum_random::prelude::*;

    #[cfg(feature = "cuda")]
    pub use crate::Cuda;
    #[cfg(feature = "rayon")]
    pub use crate::Rayon;
    pub use crate::{AnySpace, OwnedView, Serial, SubView, SubViewMut, View};
}
