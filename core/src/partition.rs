//! Partitions: how an output is shared out so that no two iterations write the same element.

use std::marker::PhantomData;

use granum_macros::library;

use crate::kernel::Reach;
use crate::team::Demand;
use crate::types::Value;
use crate::view::Header;
use crate::{Coordinates, DeviceType, Element, OwnedView, Space, SubViewMut, View, ViewIndex, device};

/// An output that is divided into one piece for each index `I` of a launch.
///
/// # Safety
/// The pieces of two different indices share no element, and nothing else can reach them while `self` lives.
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

    /// The piece of an index.
    ///
    /// # Safety
    /// The index has a piece, no other copy of `self` is asked for it, and a launch has accepted `self` if that is
    /// scratch.
    unsafe fn piece(&mut self, index: I) -> &mut Self::Piece;
}

#[cold]
fn counted<T: Element, const R: usize, S: Space>(view: &View<T, R, S>, counts: &[usize], what: &str) -> String {
    format!("view {:?} with extents {:?} has {counts:?} {what}", view.label(), view.extents())
}

/// Whether an index is below the extents along each axis but `skipped`.
#[device]
fn within<const R: usize>(index: [usize; R], extents: [usize; R], skipped: usize) -> bool {
    let mut inside = true;
    for axis in 0..R {
        inside &= (axis == skipped) | (index[axis] < extents[axis]);
    }
    inside
}

/// Gives each iteration the element at its index: see [`View::elements`].
#[derive(DeviceType)]
pub struct Elements<'a, T: Element, const R: usize, S: Space>(SubViewMut<'a, T, R, S>);

// SAFETY: the elements of a mutable view are distinct.
#[device]
unsafe impl<T: Element, const R: usize, S: Space, I: ViewIndex<R>> Partition<I> for Elements<'_, T, R, S> {
    type Piece = T;

    fn has_piece(&self, index: I) -> bool {
        within(index.axes(), self.0.header.extents, R)
    }

    #[host]
    fn describe(&self) -> String {
        counted(&self.0, &self.0.extents(), "elements")
    }

    unsafe fn piece(&mut self, index: I) -> &mut T {
        // SAFETY: the index has a piece.
        unsafe { &mut *self.0.header.address(index.axes()) }
    }
}

/// Gives each iteration a line of elements along the first axis if `FIRST`, or else along the last: see [`View::rows`]
/// and [`View::columns`].
#[derive(DeviceType)]
pub struct Lanes<'a, T: Element, const R: usize, S: Space, const FIRST: bool> {
    view: SubViewMut<'a, T, R, S>,
    lane: SubViewMut<'a, T, 1, S>,
}

/// An index with one axis fewer than `R`.
#[device]
pub trait LaneIndex<const R: usize>: Coordinates {
    /// The index with a zero put before or after it.
    fn widened(self, first: bool) -> [usize; R];
}

#[device]
impl LaneIndex<2> for usize {
    fn widened(self, first: bool) -> [usize; 2] {
        if first { [0, self] } else { [self, 0] }
    }
}

#[device]
fn widen<const N: usize, const R: usize>(index: [usize; N], first: bool) -> [usize; R] {
    let mut wide = [0; R];
    for axis in 0..N {
        wide[axis + first as usize] = index[axis];
    }
    wide
}

macro_rules! lane_indices {
    ($($n:literal $r:literal),*) => {$(
        #[device]
        impl LaneIndex<$r> for [usize; $n] {
            fn widened(self, first: bool) -> [usize; $r] {
                widen(self, first)
            }
        }
    )*};
}
lane_indices!(1 2, 2 3, 3 4, 4 5, 5 6, 6 7, 7 8);

// SAFETY: lanes with different indices on the other axes share no element.
#[device]
unsafe impl<T: Element, const R: usize, S: Space, const FIRST: bool, I: LaneIndex<R>> Partition<I>
    for Lanes<'_, T, R, S, FIRST>
{
    type Piece = View<T, 1, S>;

    fn has_piece(&self, index: I) -> bool {
        within(index.widened(FIRST), self.view.header.extents, if FIRST { 0 } else { R - 1 })
    }

    #[host]
    fn describe(&self) -> String {
        counted(&self.view, &self.view.extents()[usize::from(FIRST)..][..R - 1], if FIRST { "columns" } else { "rows" })
    }

    unsafe fn piece(&mut self, index: I) -> &mut View<T, 1, S> {
        let axis = if FIRST { 0 } else { R - 1 };
        self.lane.header.data = self.view.header.address(index.widened(FIRST));
        self.lane.header.extents = [self.view.header.extents[axis]];
        self.lane.header.strides = [self.view.header.strides[axis]];
        &mut self.lane
    }
}

/// Gives each iteration a box of elements: see [`View::tiles`] and [`View::chunks`].
#[derive(DeviceType)]
pub struct Tiles<'a, T: Element, const R: usize, S: Space> {
    view: SubViewMut<'a, T, R, S>,
    tile: SubViewMut<'a, T, R, S>,
    sizes: [usize; R],
}

// SAFETY: along each axis, tile `k` has the indices from `k * size` up to the next tile or the end.
#[device]
unsafe impl<T: Element, const R: usize, S: Space, I: ViewIndex<R>> Partition<I> for Tiles<'_, T, R, S> {
    type Piece = View<T, R, S>;

    fn has_piece(&self, index: I) -> bool {
        let mut first = index.axes();
        for axis in 0..R {
            first[axis] = if self.sizes[axis] == 0 { usize::MAX } else { first[axis].saturating_mul(self.sizes[axis]) };
        }
        within(first, self.view.header.extents, R)
    }

    #[host]
    fn describe(&self) -> String {
        let count = |axis| if self.sizes[axis] == 0 { 0 } else { self.view.extent(axis).div_ceil(self.sizes[axis]) };
        let what = match self.sizes[..] {
            [size] => format!("chunks of size {size}"),
            _ => format!("tiles of size {:?}", self.sizes),
        };
        counted(&self.view, &std::array::from_fn::<_, R, _>(count), &what)
    }

    unsafe fn piece(&mut self, index: I) -> &mut View<T, R, S> {
        let mut first = index.axes();
        for axis in 0..R {
            first[axis] = first[axis].wrapping_mul(self.sizes[axis]);
            self.tile.header.extents[axis] =
                self.sizes[axis].min(self.view.header.extents[axis].wrapping_sub(first[axis]));
        }
        self.tile.header.data = self.view.header.address(first);
        self.tile.header.strides = self.view.header.strides;
        &mut self.tile
    }
}

#[device]
impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// As an output, gives each iteration a `&mut T` to the element at its index.
    pub fn elements(&mut self) -> Elements<'_, T, R, S> {
        Elements(self.lend())
    }

    /// As an output, gives each iteration a rank-1 view along the last axis. The launch runs over the other axes.
    pub fn rows(&mut self) -> Lanes<'_, T, R, S, false> {
        Lanes { lane: self.pointer(), view: self.lend() }
    }

    /// As an output, gives each iteration a rank-1 view along the first axis. The launch runs over the other axes.
    pub fn columns(&mut self) -> Lanes<'_, T, R, S, true> {
        Lanes { lane: self.pointer(), view: self.lend() }
    }

    /// As an output, gives iteration `[i, j]` a view of `sizes` elements from `[i * sizes[0], j * sizes[1]]`, and
    /// likewise for any rank. Tiles at the far edges may be smaller.
    pub fn tiles(&mut self, sizes: [usize; R]) -> Tiles<'_, T, R, S> {
        Tiles { tile: self.pointer(), view: self.lend(), sizes }
    }

    /// `as_view_mut`, for kernels too.
    fn lend(&mut self) -> SubViewMut<'_, T, R, S> {
        // SAFETY: the handle borrows `self` exclusively.
        unsafe { self.header.exclusive() }
    }

    /// An empty view of the same allocation, for a partition to point at each piece in turn.
    fn pointer<'a, const M: usize>(&self) -> SubViewMut<'a, T, M, S> {
        let mut empty = self.header.emptied::<M>();
        empty.allocation = self.header.allocation;
        // SAFETY: the partition reaches no element through it before it has set it to a piece.
        unsafe { empty.exclusive() }
    }
}

#[device]
impl<T: Element, S: Space> View<T, 1, S> {
    /// As an output, gives iteration `i` a view of the `size` elements from `i * size`; the last may have fewer.
    pub fn chunks(&mut self, size: usize) -> Tiles<'_, T, 1, S> {
        self.tiles([size])
    }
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
impl<T: Element, const R: usize, S: Space> Single for Elements<'_, T, R, S> {}
impl<T: Element, const R: usize, S: Space, const FIRST: bool> Single for Lanes<'_, T, R, S, FIRST> {}
impl<T: Element, const R: usize, S: Space> Single for Tiles<'_, T, R, S> {}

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

/// What the sugared form can write to. The macro checks that each access stays within the iteration's own piece.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot write to `{Self}`",
    label = "written here",
    note = "a kernel writes only to views, which it needs as a `mut` owner or a `&mut View`"
)]
pub trait Writable {
    type Whole<'a>
    where
        Self: 'a;
    fn whole(&mut self) -> Self::Whole<'_>;
}

macro_rules! writable {
    ($($view:ty),*) => {$(
        impl<T: Element, const R: usize, S: Space> Writable for $view {
            type Whole<'a> = SubViewMut<'a, T, R, S> where Self: 'a;

            #[inline(always)]
            fn whole(&mut self) -> Self::Whole<'_> {
                self.as_view_mut()
            }
        }
    )*};
}
writable!(View<T, R, S>, OwnedView<T, R, S>, SubViewMut<'_, T, R, S>);

/// Method syntax borrows an owner and reborrows a `&mut View` alike.
#[doc(hidden)]
pub trait WrittenByKernel {
    #[inline(always)]
    fn written_by_kernel(&mut self) -> Self::Whole<'_>
    where
        Self: Writable,
    {
        self.whole()
    }
}
impl<T: ?Sized> WrittenByKernel for T {}

#[library]
impl<T: Element, const R: usize> Header<T, R> {
    /// # Safety
    /// As for `SubViewMut::new`.
    #[op(Cast)]
    pub(crate) unsafe fn exclusive<'a, S: Space>(self) -> SubViewMut<'a, T, R, S> {
        // SAFETY: the caller's duty is the same.
        unsafe { SubViewMut::new(self) }
    }

    /// A header without elements. On a device none of its fields is set.
    #[builder(Blank)]
    pub(crate) fn emptied<const M: usize>(&self) -> Header<T, M> {
        self.moved(0, [0; M], [1; M])
    }

    /// The address of an element.
    pub(crate) fn address(&self, index: [usize; R]) -> *mut T {
        let mut offset = 0isize;
        for axis in 0..R {
            offset = offset.wrapping_add((index[axis] as isize).wrapping_mul(self.strides[axis]));
        }
        self.data.wrapping_offset(offset)
    }
}
