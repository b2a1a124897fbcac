//! The ranges that launches iterate over.

use std::fmt::Debug;
use std::ops::{Range, RangeInclusive};

use crate::error::invalid;
use crate::team::TeamShape;
use crate::{Element, Result};

mod sealed {
    pub trait Sealed {}
    impl Sealed for usize {}
    impl<const N: usize> Sealed for [usize; N] {}
}

/// The index of an iteration: a `usize`, or an array of them.
pub trait Coordinates: Element + Debug + PartialEq + sealed::Sealed {
    /// The number of axes.
    const RANK: usize;

    /// The index along each axis.
    fn as_slice(&self) -> &[usize];

    /// The index along each axis.
    fn as_mut_slice(&mut self) -> &mut [usize];
}

impl Coordinates for usize {
    const RANK: usize = 1;

    #[inline(always)]
    fn as_slice(&self) -> &[usize] {
        std::slice::from_ref(self)
    }

    #[inline(always)]
    fn as_mut_slice(&mut self) -> &mut [usize] {
        std::slice::from_mut(self)
    }
}

impl<const N: usize> Coordinates for [usize; N] {
    const RANK: usize = N;

    #[inline(always)]
    fn as_slice(&self) -> &[usize] {
        self
    }

    #[inline(always)]
    fn as_mut_slice(&mut self) -> &mut [usize] {
        self
    }
}

/// What a launch iterates over: a range such as `1..n`, or an array of ranges such as `[0..m, 1..n]`. The last axis
/// runs fastest. A range whose end is not after its start is empty.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range to launch over",
    note = "write `0..n` with `usize` bounds, or `[0..m, 0..n]` for more axes"
)]
pub trait Domain {
    /// What the kernel receives.
    type Index: Coordinates;
    #[doc(hidden)]
    const IS_LEAGUE: bool = false;

    /// The first index, and the end of each axis.
    fn corners(&self) -> (Self::Index, Self::Index);

    #[doc(hidden)]
    #[inline]
    fn team(&self) -> Option<TeamShape> {
        None
    }
}

impl Domain for Range<usize> {
    type Index = usize;

    #[inline]
    fn corners(&self) -> (usize, usize) {
        (self.start, self.end)
    }
}

impl Domain for RangeInclusive<usize> {
    type Index = usize;

    #[inline]
    fn corners(&self) -> (usize, usize) {
        if self.is_empty() {
            return (0, 0);
        }
        match self.end().checked_add(1) {
            Some(end) => (*self.start(), end),
            // No end stands for this range, so it becomes one that is too long to be launched.
            None => ((*self.start()).min(usize::MAX - MAX_ITERATIONS - 1), usize::MAX),
        }
    }
}

impl<D: Domain<Index = usize>, const N: usize> Domain for [D; N] {
    type Index = [usize; N];

    #[inline]
    fn corners(&self) -> ([usize; N], [usize; N]) {
        const { assert!(!D::IS_LEAGUE, "a league holds all the axes: write `League::new([0..m, 0..n])`") };
        (self.each_ref().map(|range| range.corners().0), self.each_ref().map(|range| range.corners().1))
    }
}

/// The most iterations that one launch may have.
const MAX_ITERATIONS: usize = 1 << 38;

/// A checked domain. The *position* of an index is its number in row-major order.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Bounds<I> {
    pub(crate) start: I,
    pub(crate) end: I,
    pub(crate) len: usize,
    pub(crate) team: Option<TeamShape>,
    /// Whether the axes here are those of the kernel in reverse.
    pub(crate) reversed: bool,
}

impl<I: Coordinates> Bounds<I> {
    #[inline]
    pub(crate) fn of<D: Domain<Index = I>>(label: &str, range: &D) -> Result<Self> {
        // Launches take `IS_LEAGUE` to mean that there are teams, whatever a hand-written `team` says.
        let team = D::IS_LEAGUE.then(|| range.team().unwrap_or_default());
        team.map_or(Ok(()), |shape| shape.check(label))?;
        Ok(Self { team, ..Self::new(label, range.corners())? })
    }

    #[inline]
    pub(crate) fn new(label: &str, (start, end): (I, I)) -> Result<Self> {
        let extents = start.as_slice().iter().zip(end.as_slice()).map(|(start, end)| end.saturating_sub(*start));
        let len = extents.fold(1, usize::saturating_mul);
        if len > MAX_ITERATIONS || I::RANK == 0 {
            return Err(Self::refusal(label, start, end));
        }
        Ok(Self { start, end, len, team: None, reversed: false })
    }

    #[cold]
    fn refusal(label: &str, start: I, end: I) -> crate::Error {
        invalid!(
            "cannot launch {label:?} from {start:?} to {end:?}: a launch has at least one axis and at most 2^38 \
             iterations, whose indices are below usize::MAX"
        )
    }

    /// The same indices, with the kernel's first axis running fastest.
    #[inline]
    pub(crate) fn reversed(&self) -> Self {
        Self { start: reversed(self.start), end: reversed(self.end), reversed: true, ..*self }
    }

    /// The position of an index in the launch.
    #[inline(always)]
    pub(crate) fn position(&self, index: I) -> usize {
        let axes = index.as_slice().iter().zip(self.start.as_slice()).zip(self.end.as_slice());
        axes.fold(0, |position, ((at, start), end)| position * (end - start) + (at - start))
    }

    /// The index at a position below `len`.
    #[inline(always)]
    pub(crate) fn index(&self, mut position: usize) -> I {
        let mut index = self.start;
        for axis in (1..I::RANK).rev() {
            let extent = self.end.as_slice()[axis] - self.start.as_slice()[axis];
            index.as_mut_slice()[axis] += position % extent;
            position /= extent;
        }
        index.as_mut_slice()[0] += position;
        index
    }
}

#[inline(always)]
pub(crate) fn reversed<I: Coordinates>(mut index: I) -> I {
    index.as_mut_slice().reverse();
    index
}

/// The next index of a box in row-major order, or after its last the first.
#[inline(always)]
pub(crate) fn following<I: Coordinates>(mut index: I, start: I, end: I) -> I {
    let mut axis = I::RANK;
    while axis > 0 {
        axis -= 1;
        let next = index.as_slice()[axis] + 1;
        let wraps = next == end.as_slice()[axis];
        index.as_mut_slice()[axis] = if wraps { start.as_slice()[axis] } else { next };
        if !wraps {
            break;
        }
    }
    index
}
