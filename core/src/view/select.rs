//! Views of part of a view, or of the same elements in another arrangement.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::{Header, Layout, MAX_RANK, SubView, SubViewMut, View, layout};
use crate::error::invalid;
use crate::{Element, Error, Host, Result, Space};

/// What a subview takes from one axis.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum Pick {
    One(usize),
    Many(Stepped),
}

/// Every `n`th index of a range: see [`step`].
#[derive(Clone, Copy)]
pub struct Stepped {
    start: usize,
    end: Option<usize>,
    step: usize,
}

/// Selects every `step`th index of `range`, from its start: `view.subview((step(.., 2), 3))`.
pub fn step(range: impl RangeBounds<usize>, step: usize) -> Stepped {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => Some(end.saturating_add(1)),
        Bound::Excluded(&end) => Some(end),
        Bound::Unbounded => None,
    };
    Stepped { start, end, step }
}

impl fmt::Debug for Stepped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..", self.start)?;
        self.end.map_or(Ok(()), |end| write!(f, "{end}"))?;
        if self.step == 1 { Ok(()) } else { write!(f, " step {}", self.step) }
    }
}

/// A number of axes, as a type, since stable Rust cannot add const parameters.
#[doc(hidden)]
pub struct Count<const N: usize>;

#[doc(hidden)]
pub trait Successor {
    type Next;
}

macro_rules! successors {
    ($($n:literal)*) => {$(impl Successor for Count<$n> { type Next = Count<{ $n + 1 }>; })*};
}
successors!(0 1 2 3 4 5 6 7 8);

/// One part of a [`Selection`]: an index, which drops the axis, or a range or [`step`], which keeps it.
pub trait Axis {
    /// `C` plus the number of axes kept.
    #[doc(hidden)]
    type Kept<C: Successor>;
    #[doc(hidden)]
    fn pick(&self) -> Pick;
}

impl Axis for usize {
    type Kept<C: Successor> = C;

    fn pick(&self) -> Pick {
        Pick::One(*self)
    }
}

macro_rules! ranges {
    ($($range:ty: |$this:ident| $stepped:expr),*) => {$(
        impl Axis for $range {
            type Kept<C: Successor> = C::Next;

            fn pick(&self) -> Pick {
                let $this = self;
                Pick::Many($stepped)
            }
        }
    )*};
    ($($range:ty),*) => { ranges!($($range: |range| step((range.start_bound().cloned(), range.end_bound().cloned()), 1)),*); };
}
ranges!(Stepped: |stepped| *stepped, RangeFull: |_all| step(.., 1));
ranges!(Range<usize>, RangeFrom<usize>, RangeTo<usize>, RangeInclusive<usize>, RangeToInclusive<usize>);

/// Selects from a view with `R` axes: one [`Axis`] for one axis, a tuple of them, or an array of ranges.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not select from a view with {R} axes",
    note = "give a tuple with an index or a range for each axis, such as `(1.., 3)`"
)]
pub trait Selection<const R: usize> {
    /// The number of axes kept.
    #[doc(hidden)]
    type Kept;
    #[doc(hidden)]
    fn picks(&self) -> [Pick; R];
}

impl<A: Axis> Selection<1> for A {
    type Kept = A::Kept<Count<0>>;

    fn picks(&self) -> [Pick; 1] {
        [self.pick()]
    }
}

impl<const R: usize> Selection<R> for [Range<usize>; R] {
    type Kept = Count<R>;

    fn picks(&self) -> [Pick; R] {
        self.each_ref().map(Axis::pick)
    }
}

macro_rules! tuples {
    ($($rank:literal ($($index:tt $name:ident)*))*) => {$(tuples!(@impl $rank ($($index $name)*) [$($name)*] Count<0>, );)*};
    (@impl $rank:literal $all:tt [$next:ident $($rest:ident)*] $count:ty, $($bounds:tt)*) => {
        tuples!(@impl $rank $all [$($rest)*] $next::Kept<$count>, $($bounds)* $count: Successor,);
    };
    (@impl $rank:literal ($($index:tt $name:ident)*) [] $count:ty, $($bounds:tt)*) => {
        impl<$($name: Axis),*> Selection<$rank> for ($($name,)*) where $($bounds)* {
            type Kept = $count;

            fn picks(&self) -> [Pick; $rank] {
                [$(self.$index.pick()),*]
            }
        }
    };
}
tuples! {
    1 (0 A) 2 (0 A 1 B) 3 (0 A 1 B 2 C) 4 (0 A 1 B 2 C 3 D) 5 (0 A 1 B 2 C 3 D 4 E) 6 (0 A 1 B 2 C 3 D 4 E 5 F)
    7 (0 A 1 B 2 C 3 D 4 E 5 F 6 G) 8 (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H)
}

/// The headers of the rearranged views. Each reaches a subset of the elements, and none twice.
impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    #[cold]
    fn refuse(&self, action: fmt::Arguments<'_>) -> Error {
        invalid!("view {:?} with extents {:?} {action}", self.label(), self.extents())
    }

    fn selected<const M: usize>(&self, selection: impl Selection<R, Kept = Count<M>>) -> Result<Header<T, M>> {
        let (mut offset, mut extents, mut strides, mut kept) = (0isize, [0; M], [0; M], 0);
        for (axis, pick) in selection.picks().into_iter().enumerate() {
            let (extent, stride) = (self.header.extents[axis], self.header.strides[axis]);
            let first = match pick {
                Pick::One(index) if index < extent => index,
                Pick::One(index) => return Err(self.refuse(format_args!("has no index {index} along axis {axis}"))),
                Pick::Many(range @ Stepped { start, end, step }) => {
                    let end = end.unwrap_or(extent);
                    if step == 0 || start > end || end > extent {
                        return Err(self.refuse(format_args!("has no range {range:?} along axis {axis}")));
                    }
                    extents[kept] = (end - start).div_ceil(step);
                    strides[kept] = if extents[kept] > 1 { stride.wrapping_mul(step as isize) } else { stride };
                    kept += 1;
                    start
                }
            };
            offset = offset.wrapping_add((first as isize).wrapping_mul(stride));
        }
        assert_eq!(kept, M, "a selection keeps as many axes as its type says");
        Ok(self.header.moved(offset, extents, strides))
    }

    fn with_axes(&self, axes: [usize; R]) -> Result<Header<T, R>> {
        if !(0..R).all(|axis| axes.contains(&axis)) {
            return Err(self.refuse(format_args!("cannot be permuted by {axes:?}: name each axis once")));
        }
        Ok(self.header.moved(0, axes.map(|axis| self.header.extents[axis]), axes.map(|axis| self.header.strides[axis])))
    }

    fn checked_extent(&self, axis: usize) -> Result<usize> {
        self.header.extents.get(axis).copied().ok_or_else(|| self.refuse(format_args!("has no axis {axis}")))
    }

    fn flipped(&self, axis: usize) -> Result<Header<T, R>> {
        let (last, mut strides) = (self.checked_extent(axis)?.saturating_sub(1), self.strides());
        let offset = strides[axis].wrapping_mul(last as isize);
        strides[axis] = strides[axis].wrapping_neg();
        Ok(self.header.moved(offset, self.extents(), strides))
    }

    fn with_extents<const M: usize>(&self, extents: [usize; M]) -> Result<Header<T, M>> {
        const { assert!(M <= MAX_RANK, "a view has at most 8 axes") };
        if extents.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent)) != self.len() {
            return Err(self.refuse(format_args!("cannot be reshaped to {extents:?}: the numbers of elements differ")));
        }
        if !self.is_row_major() {
            return Err(
                self.refuse(format_args!("cannot be reshaped: it is not row-major without gaps; `deep_copy` it first"))
            );
        }
        let mut strides = [0; M];
        layout::set_dense_strides(&mut strides, &extents, &Layout::RowMajor.order::<M>(Host.backend()));
        Ok(self.header.moved(0, extents, strides))
    }

    /// Splits the view in two along `axis`; the second part starts at `index`.
    pub fn split_at_mut(
        &mut self,
        axis: usize,
        index: usize,
    ) -> Result<(SubViewMut<'_, T, R, S>, SubViewMut<'_, T, R, S>)> {
        let extent = self.checked_extent(axis)?;
        let part = |along: Range<usize>| {
            self.selected(std::array::from_fn(|k| if k == axis { along.clone() } else { 0..self.extent(k) }))
        };
        let (first, second) = (part(0..index)?, part(index..extent)?);
        // SAFETY: the parts share no index along `axis`, and borrow `self` exclusively.
        Ok(unsafe { (SubViewMut::new(first), SubViewMut::new(second)) })
    }
}

impl<T: Element, S: Space> View<T, 1, S> {
    /// The view's bytes as elements of `U`, as many as fit whole; or `None` if it has gaps, or if its start is not
    /// aligned for `U`. A GPU moves an aligned element of up to 16 bytes in one instruction.
    ///
    /// # Safety
    /// The bytes are valid values of `U`, and what is written to the result is valid as values of `T`.
    pub unsafe fn reinterpreted_mut<U: Element>(&mut self) -> Option<SubViewMut<'_, U, 1, S>> {
        let Header { data, extents: [len], allocation, open, .. } = self.header;
        let (data, len) = (data.cast::<U>(), (len * size_of::<T>()).checked_div(size_of::<U>())?);
        let header = Header { data, extents: [len], strides: [1], allocation, open };
        // SAFETY: the elements are aligned, lie within this view, and borrow it exclusively.
        (self.is_row_major()
            && data.is_aligned()
            && data.addr().is_multiple_of(crate::backend::element_alignment(size_of::<U>())))
        .then(|| unsafe { SubViewMut::new(header) })
    }
}

/// Each rearrangement in four forms: shared and mutable on a view, and on the two handles with their own lifetime.
macro_rules! rearrangements {
    ($($(#[$doc:meta])* $shared:ident $mutable:ident $into:ident [$($generics:tt)*] ($argument:ident: $ty:ty) -> $rank:ident = $header:ident;)*) => {
        impl<T: Element, const R: usize, S: Space> View<T, R, S> {$(
            $(#[$doc])*
            pub fn $shared<$($generics)*>(&self, $argument: $ty) -> Result<SubView<'_, T, $rank, S>> {
                self.as_view().$shared($argument)
            }

            #[doc = concat!("Like [`", stringify!($shared), "`](Self::", stringify!($shared), "), for writing.")]
            pub fn $mutable<$($generics)*>(&mut self, $argument: $ty) -> Result<SubViewMut<'_, T, $rank, S>> {
                self.as_view_mut().$into($argument)
            }
        )*}

        impl<'a, T: Element, const R: usize, S: Space> SubView<'a, T, R, S> {$(
            #[doc = concat!("Like [`View::", stringify!($shared), "`], for as long as the original is borrowed.")]
            pub fn $shared<$($generics)*>(self, $argument: $ty) -> Result<SubView<'a, T, $rank, S>> {
                // SAFETY: the new header reaches only elements of this one.
                self.$header($argument).map(|header| unsafe { SubView::new(header) })
            }
        )*}

        impl<'a, T: Element, const R: usize, S: Space> SubViewMut<'a, T, R, S> {$(
            #[doc = concat!("Like [`View::", stringify!($mutable), "`], for as long as the original is borrowed.")]
            pub fn $into<$($generics)*>(self, $argument: $ty) -> Result<SubViewMut<'a, T, $rank, S>> {
                // SAFETY: the new header reaches only elements of this one, each once, and this handle is consumed.
                self.$header($argument).map(|header| unsafe { SubViewMut::new(header) })
            }
        )*}
    };
}

rearrangements! {
    /// Part of the view: `v.subview((1.., 3))` keeps the first axis from index 1, and drops the second at index 3.
    subview subview_mut into_subview [const M: usize] (selection: impl Selection<R, Kept = Count<M>>) -> M = selected;
    /// The view whose axis `k` is this view's axis `axes[k]`: `[1, 0]` transposes.
    permuted permuted_mut into_permuted [] (axes: [usize; R]) -> R = with_axes;
    /// The view with one axis running backwards.
    reversed reversed_mut into_reversed [] (axis: usize) -> R = flipped;
    /// The same elements with other extents. The view must be row-major without gaps.
    reshaped reshaped_mut into_reshaped [const M: usize] (extents: [usize; M]) -> M = with_extents;
}
