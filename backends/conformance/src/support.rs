//! Inputs, models and checks that several groups share.

use std::fmt::Debug;
use std::ops::Range;

use granum::prelude::*;
use granum::{ErrorKind, Fault, Result};

/// The number of iterations around which a GPU changes how it maps them to threads.
pub(crate) const MILLION: usize = 1 << 20;

/// Scatters the bits of a number.
#[device]
pub(crate) fn scramble(seed: usize) -> u64 {
    let bits = (seed as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (bits ^ (bits >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// Numbers of both signs and many magnitudes, so that their sum depends on its order.
#[device]
pub(crate) fn uneven(seed: usize) -> f64 {
    let bits = scramble(seed);
    ((bits as i64) >> (bits & 31)) as f64 * 1e-15
}

/// The indices of a box in row-major order.
pub(crate) fn indices<const R: usize>(ranges: [Range<usize>; R]) -> impl Iterator<Item = [usize; R]> {
    (0..ranges.iter().map(Range::len).product()).map(move |mut position: usize| {
        let mut index = [0; R];
        for axis in (0..R).rev() {
            index[axis] = ranges[axis].start + position % ranges[axis].len();
            position /= ranges[axis].len();
        }
        index
    })
}

/// The position of an index in row-major order.
pub(crate) fn position<const R: usize>(index: [usize; R], extents: [usize; R]) -> usize {
    index.iter().zip(extents).fold(0, |position, (index, extent)| position * extent + index)
}

/// Reduces `item(0..len)` in the order that `backend::Reduce` documents, sharing no code with any backend.
pub(crate) fn in_documented_order<T: Copy>(
    len: usize,
    identity: T,
    combine: impl Fn(T, T) -> T,
    item: impl Fn(usize) -> T,
) -> T {
    let leaf = |first: usize| {
        let mut lanes = [identity; 32];
        for i in first..len.min(first + 256) {
            lanes[i % 32] = combine(lanes[i % 32], item(i));
        }
        for width in [16, 8, 4, 2, 1] {
            (0..width).for_each(|lane| lanes[lane] = combine(lanes[lane], lanes[lane + width]));
        }
        lanes[0]
    };
    let mut level = Vec::from_iter((0..len).step_by(256).map(leaf));
    while level.len() > 1 {
        level = level.chunks(2).filter_map(|pair| pair.iter().copied().reduce(&combine)).collect();
    }
    level.first().copied().unwrap_or(identity)
}

/// Compares long sequences, and shows only their first difference.
#[track_caller]
pub(crate) fn assert_elements<T: PartialEq + Debug>(
    actual: &[T],
    expected: impl IntoIterator<Item = T>,
    case: impl Debug,
) {
    let expected = Vec::from_iter(expected);
    assert_eq!(actual.len(), expected.len(), "the lengths differ for {case:?}");
    if let Some(k) = (0..actual.len()).find(|&k| actual[k] != expected[k]) {
        panic!("element {k} is {:?} and not {:?} for {case:?}", actual[k], expected[k]);
    }
}

/// Checks for an error of this kind whose message has all of `words`.
#[track_caller]
pub fn assert_refused<T>(result: Result<T>, kind: ErrorKind, words: &[&str]) {
    let Err(error) = result else { panic!("expected an error with {words:?}") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(words.iter().all(|word| error.to_string().contains(word)), "expected {words:?} in: {error}");
}

/// The fault of a launch, which a host reports at once and a device at the next wait.
#[track_caller]
pub(crate) fn fault_of<T>(space: &impl Space, launched: Result<T>) -> Fault {
    let error = launched.and_then(|_| space.fence()).expect_err("the launch should fault");
    error.fault().unwrap_or_else(|| panic!("not a fault: {error}")).clone()
}
