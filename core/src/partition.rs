//! Partitions: how an output is shared out so that no two iterations write the same element.

use granum_macros::library;

use crate::types::Value;
use crate::view::Header;
use crate::{Coordinates, DeviceType, Element, OwnedView, Space, SubViewMut, View, ViewIndex, device};

/// An output that is divided into one piece for each index `I` of a launch.
///
/// # Safety
/// For indices that `cover` accepts, the pieces of two different indices share no element, and nothing else can reach
/// them while `self` lives.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no piece for an index of type `{I}`",
    note = "`elements()` needs an index for each axis, `rows()` and `columns()` one fewer, and `chunks(n)` a single one"
)]
pub unsafe trait Partition<I: Coordinates>: DeviceType {
    /// What one iteration gets a `&mut` to.
    type Piece: Value + ?Sized + 'static;

    /// Checks that each index from `start` to `end`, a box that is not empty, has a piece; or says why not.
    #[host]
    fn cover(&self, start: &[usize], end: &[usize]) -> Result<(), String>;

    /// The piece of an index.
    ///
    /// # Safety
    /// `cover` accepted the index, and no other copy of `self` is asked for it.
    unsafe fn piece(&mut self, index: I) -> &mut Self::Piece;
}

/// Checks a launch against the number of pieces along each axis.
#[inline]
fn within<T: Element, const R: usize, S: Space>(
    view: &View<T, R, S>,
    what: &str,
    counts: &[usize],
    end: &[usize],
) -> Result<(), String> {
    if end.iter().zip(counts).all(|(end, count)| end <= count) {
        return Ok(());
    }
    Err(format!(
        "the range ends at {end:?}, but view {:?} with extents {:?} has {counts:?} {what}",
        view.label(),
        view.extents()
    ))
}

/// Gives each iteration the element at its index: see [`View::elements`].
#[derive(DeviceType)]
pub struct Elements<'a, T: Element, const R: usize, S: Space>(SubViewMut<'a, T, R, S>);

// SAFETY: the elements of a mutable view are distinct.
#[device]
unsafe impl<T: Element, const R: usize, S: Space, I: ViewIndex<R>> Partition<I> for Elements<'_, T, R, S> {
    type Piece = T;

    #[host]
    fn cover(&self, _: &[usize], end: &[usize]) -> Result<(), String> {
        within(&self.0, "elements", &self.0.extents(), end)
    }

    unsafe fn piece(&mut self, index: I) -> &mut T {
        // SAFETY: `cover` accepted the index.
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

    #[host]
    fn cover(&self, _: &[usize], end: &[usize]) -> Result<(), String> {
        within(
            &self.view,
            if FIRST { "columns" } else { "rows" },
            &self.view.extents()[usize::from(FIRST)..][..R - 1],
            end,
        )
    }

    unsafe fn piece(&mut self, index: I) -> &mut View<T, 1, S> {
        let axis = if FIRST { 0 } else { R - 1 };
        self.lane.header.data = self.view.header.address(index.widened(FIRST));
        self.lane.header.extents = [self.view.header.extents[axis]];
        self.lane.header.strides = [self.view.header.strides[axis]];
        &mut self.lane
    }
}

/// Gives each iteration a run of elements: see [`View::chunks`].
#[derive(DeviceType)]
pub struct Chunks<'a, T: Element, S: Space> {
    view: SubViewMut<'a, T, 1, S>,
    chunk: SubViewMut<'a, T, 1, S>,
    size: usize,
}

// SAFETY: chunk `k` is the elements from `k * size` up to the next chunk or the end.
#[device]
unsafe impl<T: Element, S: Space> Partition<usize> for Chunks<'_, T, S> {
    type Piece = View<T, 1, S>;

    #[host]
    fn cover(&self, _: &[usize], end: &[usize]) -> Result<(), String> {
        let count = if self.size == 0 { 0 } else { self.view.len().div_ceil(self.size) };
        within(&self.view, "chunks", &[count], end).map_err(|refusal| format!("{refusal} of size {}", self.size))
    }

    unsafe fn piece(&mut self, index: usize) -> &mut View<T, 1, S> {
        let first = index.wrapping_mul(self.size);
        self.chunk.header.data = self.view.header.address([first]);
        self.chunk.header.extents = [self.size.min(self.view.header.extents[0].wrapping_sub(first))];
        self.chunk.header.strides = self.view.header.strides;
        &mut self.chunk
    }
}

impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// As an output, gives each iteration a `&mut T` to the element at its index.
    pub fn elements(&mut self) -> Elements<'_, T, R, S> {
        Elements(self.as_view_mut())
    }

    /// As an output, gives each iteration a rank-1 view along the last axis. The launch runs over the other axes.
    pub fn rows(&mut self) -> Lanes<'_, T, R, S, false> {
        let (view, lane) = self.with_scratch();
        Lanes { view, lane }
    }

    /// As an output, gives each iteration a rank-1 view along the first axis. The launch runs over the other axes.
    pub fn columns(&mut self) -> Lanes<'_, T, R, S, true> {
        let (view, lane) = self.with_scratch();
        Lanes { view, lane }
    }

    /// This view, and an empty one of the same allocation for a partition to point at each piece in turn.
    fn with_scratch(&mut self) -> (SubViewMut<'_, T, R, S>, SubViewMut<'_, T, 1, S>) {
        let empty: Header<T, 1> = self.header.moved(0, [0], [1]);
        // SAFETY: the second view has no elements.
        (self.as_view_mut(), unsafe { SubViewMut::new(empty) })
    }
}

impl<T: Element, S: Space> View<T, 1, S> {
    /// As an output, gives iteration `i` a view of the `size` elements from `i * size`; the last may have fewer.
    pub fn chunks(&mut self, size: usize) -> Chunks<'_, T, S> {
        let (view, chunk) = self.with_scratch();
        Chunks { view, chunk, size }
    }
}

/// The outputs of a host-only launch: `()`, a [`Partition`], or a tuple of partitions.
///
/// # Safety
/// As for [`Partition`].
pub unsafe trait Outputs<I: Coordinates>: DeviceType {
    /// A `&mut` to the piece of each output.
    type Pieces<'p>;

    #[doc(hidden)]
    fn cover(&self, start: &[usize], end: &[usize]) -> Result<(), String>;

    /// # Safety
    /// As for [`Partition::piece`], with `this` borrowed for `'p`.
    #[doc(hidden)]
    unsafe fn pieces<'p>(this: *mut Self, index: I) -> Self::Pieces<'p>;
}

// SAFETY: forwards to the partition.
unsafe impl<I: Coordinates, P: Partition<I> + Single> Outputs<I> for P {
    type Pieces<'p> = &'p mut P::Piece;

    #[inline(always)]
    fn cover(&self, start: &[usize], end: &[usize]) -> Result<(), String> {
        Partition::cover(self, start, end)
    }

    #[inline(always)]
    unsafe fn pieces<'p>(this: *mut Self, index: I) -> &'p mut P::Piece {
        // SAFETY: the caller's duties are the same.
        unsafe { &mut *std::ptr::from_mut((*this).piece(index)) }
    }
}

/// Tells the library's partitions from tuples, which coherence cannot.
pub trait Single {}
impl<T: Element, const R: usize, S: Space> Single for Elements<'_, T, R, S> {}
impl<T: Element, const R: usize, S: Space, const FIRST: bool> Single for Lanes<'_, T, R, S, FIRST> {}
impl<T: Element, S: Space> Single for Chunks<'_, T, S> {}

macro_rules! tuples {
    ($(($($index:tt $name:ident)*))*) => {$(
        // SAFETY: each member borrows its own view.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit, reason = "the empty tuple")]
        unsafe impl<I: Coordinates, $($name: Partition<I>),*> Outputs<I> for ($($name,)*) {
            type Pieces<'p> = ($(&'p mut $name::Piece,)*);

            #[inline(always)]
            fn cover(&self, start: &[usize], end: &[usize]) -> Result<(), String> {
                $(Partition::cover(&self.$index, start, end)?;)*
                Ok(())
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
    /// The address of an element.
    pub(crate) fn address(&self, index: [usize; R]) -> *mut T {
        let mut offset = 0isize;
        for axis in 0..R {
            offset = offset.wrapping_add((index[axis] as isize).wrapping_mul(self.strides[axis]));
        }
        self.data.wrapping_offset(offset)
    }
}
