//! Prefix sums within a team.

use std::ops::Range;

use super::loops::share;
use super::reduce::MAX_LEN;
use crate::{Element, Reduction, Space, View, device};

/// Whether the result at an index takes in that index's own value.
#[device]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Element)]
pub enum Scan {
    /// It does.
    Inclusive,
    /// It does not, so the first result is the reducer's identity.
    Exclusive,
}

/// Inside a kernel, sets `out[j]` to the combination of `item` up to `j`, for each `j` of `range`, and returns the
/// total. Each item is evaluated once, on a lane as in [`lane_for`](crate::lane_for).
#[device]
#[track_caller]
pub fn lane_scan<T: Element, R: Reduction<T, Partial = T>, S: Space>(
    range: Range<usize>,
    reducer: R,
    kind: Scan,
    out: &mut View<T, 1, S>,
    item: impl Fn(usize) -> T,
) -> T {
    nested_scan::<false, T, R, S>(range, reducer, kind, out, item)
}

/// Like [`lane_scan`], but evaluates each item on a thread as in [`thread_for`](crate::thread_for).
#[device]
#[track_caller]
pub fn thread_scan<T: Element, R: Reduction<T, Partial = T>, S: Space>(
    range: Range<usize>,
    reducer: R,
    kind: Scan,
    out: &mut View<T, 1, S>,
    item: impl Fn(usize) -> T,
) -> T {
    nested_scan::<true, T, R, S>(range, reducer, kind, out, item)
}

/// The scheme of Brent and Kung (1982), whose order depends only on the length.
#[device]
#[track_caller]
fn nested_scan<const THREADS: bool, T: Element, R: Reduction<T, Partial = T>, S: Space>(
    range: Range<usize>,
    reducer: R,
    kind: Scan,
    out: &mut View<T, 1, S>,
    item: impl Fn(usize) -> T,
) -> T {
    let (start, end) = (range.start, range.end);
    if end <= start {
        return Reduction::identity(&reducer);
    }
    assert!(end <= out.len(), "the scan ends at {end}, but its output has {} elements", out.len());
    assert!(end - start <= MAX_LEN, "a nested scan takes at most 2^31 indices, not {}", end - start);
    // An exclusive scan is an inclusive one of the items moved up by one, of which the last waits in the first place.
    let (len, shift) = (end - start, (kind == Scan::Exclusive) as usize);
    share::<THREADS>(len, |k| out[start + if k + shift == len { 0 } else { k + shift }] = item(start + k));
    let held = out[start];
    if shift == 1 {
        out[start] = Reduction::identity(&reducer);
    }
    let levels = len.ilog2();
    for pass in 0..2 * levels {
        // On the way up, each run of `2 * gap` gets its total. On the way down, its middle gets all that came before.
        let (up, gap) = (pass < levels, 1usize << pass.min(2 * levels - 1 - pass));
        let first = if up { 2 * gap } else { 3 * gap };
        share::<false>((len + 2 * gap - first) / (2 * gap), |k| {
            let at = start + first + 2 * gap * k - 1;
            out[at] = Reduction::combine(&reducer, out[at - gap], out[at]);
        });
    }
    if shift == 1 { Reduction::combine(&reducer, out[end - 1], held) } else { out[end - 1] }
}
