//! Loops within a team.

use std::ops::Range;

use granum_macros::library;

use super::group::Group;
use super::reduce::MAX_LEN;
use crate::partition::Single;
use crate::{Coordinates, DeviceType, Element, Outputs, Partition, Space, View, device};

/// What a nested loop with `N` axes runs over: a `Range`, or an array of them.
///
/// No other type can be one, since it could give two lanes the same index:
///
/// ```compile_fail,E0277
/// # extern crate granum_core as granum;
/// #[derive(granum::DeviceType)]
/// struct AllZero;
///
/// #[granum::device]
/// impl granum::NestedRange<1> for AllZero {
///     type Index = usize;
///     fn axes(self) -> [std::ops::Range<usize>; 1] { [0..8] }
///     fn index(_: [usize; 1]) -> usize { 0 }
/// }
/// ```
#[device]
pub trait NestedRange<const N: usize>: DeviceType + sealed::Sealed {
    /// What the loop's body receives.
    type Index: Coordinates;

    #[doc(hidden)]
    fn axes(self) -> [Range<usize>; N];
    #[doc(hidden)]
    fn index(axes: [usize; N]) -> Self::Index;
}

mod sealed {
    use std::ops::Range;

    /// Different positions must give different indices, or two lanes would get the same piece.
    pub trait Sealed {}
    impl Sealed for Range<usize> {}
    impl<const N: usize> Sealed for [Range<usize>; N] {}
}

#[device]
impl NestedRange<1> for Range<usize> {
    type Index = usize;

    fn axes(self) -> [Range<usize>; 1] {
        [self]
    }

    fn index(axes: [usize; 1]) -> usize {
        axes[0]
    }
}

#[device]
impl<const N: usize> NestedRange<N> for [Range<usize>; N] {
    type Index = [usize; N];

    fn axes(self) -> [Range<usize>; N] {
        self
    }

    fn index(axes: [usize; N]) -> [usize; N] {
        axes
    }
}

/// The outputs of a nested loop: `()`, a partition of a view, or a tuple of these.
///
/// # Safety
/// As for [`Partition`], and the pieces lie in views, which all lanes of a team share.
#[library]
pub unsafe trait NestedOutputs<I: Coordinates>: Outputs<I> {
    /// Whether this index has its pieces, and with it each index that is nowhere greater.
    fn reach(&self, index: I) -> bool;

    /// # Safety
    /// As for [`Partition::piece`], with `self` borrowed for `'p`.
    unsafe fn split<'p>(&mut self, index: I) -> Self::Pieces<'p>;
}

// SAFETY: forwards to the partition, which divides a view.
#[library]
unsafe impl<I: Coordinates, P: Partition<I> + Single> NestedOutputs<I> for P {
    fn reach(&self, index: I) -> bool {
        self.has_piece(index)
    }

    // SAFETY: the caller's duties are the same.
    #[host(unsafe { <P as Outputs<I>>::pieces(self, index) })]
    unsafe fn split<'p>(&mut self, index: I) -> Self::Pieces<'p> {
        // SAFETY: as above.
        unsafe { self.piece(index) }
    }
}

macro_rules! tuples {
    ($(($($index:tt $name:ident)*))*) => {$(
        // SAFETY: each member borrows its own view.
        #[library]
        unsafe impl<I: Coordinates, $($name: Partition<I> + Single),*> NestedOutputs<I> for ($($name,)*) {
            fn reach(&self, index: I) -> bool {
                true $(&& self.$index.has_piece(index))*
            }

            #[host(unsafe { <Self as Outputs<I>>::pieces(self, index) })]
            unsafe fn split<'p>(&mut self, index: I) -> Self::Pieces<'p> {
                // SAFETY: the caller's duties are the same.
                unsafe { ($(self.$index.piece(index),)*) }
            }
        }
    )*};
}
tuples!(() (0 A 1 B) (0 A 1 B 2 C) (0 A 1 B 2 C 3 D) (0 A 1 B 2 C 3 D 4 E) (0 A 1 B 2 C 3 D 4 E 5 F));

/// Inside a kernel, runs `body` for each index of `range` with its pieces of `outputs`, one index on each lane of the
/// team, or of the thread if this is within [`thread_for`]. All have finished when it returns.
#[device]
#[track_caller]
pub fn lane_for<const N: usize, D: NestedRange<N>, O: NestedOutputs<D::Index>>(
    range: D,
    outputs: O,
    body: impl Fn(D::Index, O::Pieces<'_>),
) {
    nested_for::<false, N, D, O>(range, outputs, body);
}

/// Like [`lane_for`], but gives each index a thread of the team, whose lanes the body can use for loops of its own.
#[device]
#[track_caller]
pub fn thread_for<const N: usize, D: NestedRange<N>, O: NestedOutputs<D::Index>>(
    range: D,
    outputs: O,
    body: impl Fn(D::Index, O::Pieces<'_>),
) {
    nested_for::<true, N, D, O>(range, outputs, body);
}

#[device]
#[track_caller]
fn nested_for<const THREADS: bool, const N: usize, D: NestedRange<N>, O: NestedOutputs<D::Index>>(
    range: D,
    mut outputs: O,
    body: impl Fn(D::Index, O::Pieces<'_>),
) {
    const { assert!(N > 0, "a loop has at least one axis") };
    let axes = range.axes();
    let (mut start, mut extents, mut last, mut rows, mut len) = ([0; N], [0; N], [0; N], 1usize, 1usize);
    for axis in 0..N {
        if axes[axis].end <= axes[axis].start {
            return;
        }
        (start[axis], last[axis]) = (axes[axis].start, axes[axis].end - 1);
        extents[axis] = axes[axis].end - axes[axis].start;
        (rows, len) = (len, (len * extents[axis].min(MAX_LEN + 1)).min(MAX_LEN + 1));
    }
    assert!(len <= MAX_LEN, "a nested loop has at most 2^31 iterations, not {extents:?}");
    assert!(outputs.reach(D::index(last)), "the loop reaches index {last:?}, for which an output has no piece");
    // The offsets from the start at a position among the first `count` axes.
    let locate = |mut position: u32, count: usize| {
        let mut offsets = [0; N];
        for axis in 1..count {
            offsets[count - axis] = position % extents[count - axis] as u32;
            position /= extents[count - axis] as u32;
        }
        offsets[0] = position;
        offsets
    };
    let moved = |offsets: [u32; N]| std::array::from_fn::<usize, N, _>(|axis| start[axis] + offsets[axis] as usize);
    if Group::is_single() {
        for row in 0..rows as u32 {
            let mut index = moved(locate(row, N - 1));
            for k in 0..extents[N - 1] {
                index[N - 1] = start[N - 1].wrapping_add(k);
                // SAFETY: `reach` accepted the index, which comes once, and `body` cannot keep its pieces.
                body(D::index(index), unsafe { outputs.split(D::index(index)) });
            }
        }
    } else {
        let (first, step) = turns::<THREADS>();
        let (mut offsets, step) = (locate(first, N), locate(step, N));
        share::<THREADS>(len, |_| {
            let index = D::index(moved(offsets));
            // SAFETY: as above, as these offsets are those of the position that `share` gives to this group alone.
            body(index, unsafe { outputs.split(index) });
            // Adding digits needs no division, and leaves alone an axis whose extent divides the step.
            let mut carry = 0;
            for axis in 1..N {
                let (axis, more) = (N - axis, step[N - axis] + carry);
                carry = (more != 0 && offsets[axis] + more >= extents[axis] as u32) as u32;
                offsets[axis] = offsets[axis] + more - carry * extents[axis] as u32;
            }
            offsets[0] += step[0] + carry;
        });
    }
}

/// The first position that `share` gives to the calling lane's smaller group, and the distance to each next one.
#[device]
fn turns<const THREADS: bool>() -> (u32, u32) {
    ((Group::rank() / Group::part::<THREADS>()) as u32, (Group::width() / Group::part::<THREADS>()) as u32)
}

/// Gives each position below `len`, which is at most `MAX_LEN`, to one of the smaller groups. Each lane has its own
/// copy of local variables, so `body` may have lasting effects only on views.
#[device]
pub(super) fn share<const THREADS: bool>(len: usize, mut body: impl FnMut(usize)) {
    let ((first, step), len) = (turns::<THREADS>(), len as u32);
    Group::sync();
    Group::within::<THREADS, ()>(|| {
        // Counting rounds, which are the same for all, lets a compiler unroll a loop of constant length.
        for round in 0..len.div_ceil(step) {
            Group::overlap();
            let position = round * step + first;
            if len.is_multiple_of(step) || position < len {
                body(position as usize);
            }
        }
    });
    Group::sync();
}

/// Inside a kernel, runs `body` on one lane and gives its result to the whole team.
///
/// Code outside nested loops means the same, but on a GPU the team meets at each of its writes. This is faster for a
/// section with many.
#[device]
pub fn once<T: Element, const R: usize, S: Space, U: Element>(
    view: &mut View<T, R, S>,
    body: impl Fn(&mut View<T, R, S>) -> U,
) -> U {
    let mut result = Group::blank::<U>();
    share::<false>(1, |_| result = body(&mut *view));
    Group::shuffle(result, 0, Group::width())
}
