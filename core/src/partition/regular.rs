//! Partitions whose pieces follow from the index alone.

use super::{Partition, Single};
use crate::reach::Reach;
use crate::{Coordinates, DeviceType, Element, Space, SubViewMut, View, ViewIndex, device};

#[cold]
pub(super) fn counted<T: Element, const R: usize, S: Space>(
    view: &View<T, R, S>,
    counts: &[usize],
    what: &str,
) -> String {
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
        unsafe { &mut *self.0.unchecked_address(index.axes()) }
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

    #[host]
    #[inline(always)]
    fn show_rows(&self, reach: &mut Reach<'_>) {
        if !FIRST {
            reach.row(&self.view, true, usize::MAX, None, false);
        }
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
}

#[device]
impl<T: Element, S: Space> View<T, 1, S> {
    /// As an output, gives iteration `i` a view of the `size` elements from `i * size`; the last may have fewer.
    pub fn chunks(&mut self, size: usize) -> Tiles<'_, T, 1, S> {
        self.tiles([size])
    }
}

impl<T: Element, const R: usize, S: Space> Single for Elements<'_, T, R, S> {}
impl<T: Element, const R: usize, S: Space, const FIRST: bool> Single for Lanes<'_, T, R, S, FIRST> {}
impl<T: Element, const R: usize, S: Space> Single for Tiles<'_, T, R, S> {}
