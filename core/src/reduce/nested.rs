//! A reduction inside one iteration of a kernel.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::{LANES, LEAF, Reduction, Tree};
use crate::{Element, device};

/// The most iterations of a [`lane_reduce`].
const MAX_LEN: usize = u32::MAX as usize;

/// Inside a kernel, combines `item(j)` for each `j` of `range`, in the order that `parallel_reduce` uses.
///
/// A plain loop that adds floats must do so one after the other. This order instead lets a CPU use its SIMD lanes, and
/// gives the same bits on every backend. The range has fewer than 2^32 indices.
#[device(host = on_host)]
#[track_caller]
pub fn lane_reduce<T: Element, R: Reduction<T, Partial = T>>(
    range: Range<usize>,
    reducer: R,
    item: impl Fn(usize) -> T,
) -> T {
    let len = checked_len(&range);
    let mut finished = [Reduction::identity(&reducer); 25];
    let mut depth = 0;
    for leaf in 0..len.div_ceil(LEAF) {
        let (first, left) = (range.start + leaf * LEAF, len - leaf * LEAF);
        // One thread walks the lanes in the order of their tree, so it holds five partial results and not 32.
        let mut partial = Reduction::identity(&reducer);
        let (mut p16, mut p8, mut p4, mut p2, mut p1) = (partial, partial, partial, partial, partial);
        for turn in 0..LANES as u32 {
            let lane = (turn.reverse_bits() >> 27) as usize;
            partial = Reduction::identity(&reducer);
            if left >= LEAF {
                for row in 0..const { LEAF / LANES } {
                    partial = Reduction::combine(&reducer, partial, item(first + lane + row * LANES));
                }
            } else {
                for row in 0..(left + LANES - 1 - lane) / LANES {
                    partial = Reduction::combine(&reducer, partial, item(first + lane + row * LANES));
                }
            }
            let _ = merge(&reducer, turn & 1 == 0, &mut p16, &mut partial)
                && merge(&reducer, turn & 2 == 0, &mut p8, &mut partial)
                && merge(&reducer, turn & 4 == 0, &mut p4, &mut partial)
                && merge(&reducer, turn & 8 == 0, &mut p2, &mut partial)
                && merge(&reducer, turn & 16 == 0, &mut p1, &mut partial);
        }
        for _ in 0..leaf.trailing_ones() {
            depth -= 1;
            partial = Reduction::combine(&reducer, finished[depth], partial);
        }
        finished[depth] = partial;
        depth += 1;
    }
    while depth > 1 {
        depth -= 1;
        finished[depth - 1] = Reduction::combine(&reducer, finished[depth - 1], finished[depth]);
    }
    finished[0]
}

/// Keeps a left subtree for later, or joins a right one to it and tells the caller to go up a level.
#[device]
fn merge<T: Element, R: Reduction<T, Partial = T>>(reducer: &R, is_left: bool, left: &mut T, partial: &mut T) -> bool {
    if is_left {
        *left = *partial;
    } else {
        *partial = Reduction::combine(reducer, *left, *partial);
    }
    !is_left
}

#[device]
#[track_caller]
fn checked_len(range: &Range<usize>) -> usize {
    let len = range.end.saturating_sub(range.start);
    assert!(len <= MAX_LEN, "`lane_reduce` takes fewer than 2^32 indices, not {len}");
    len
}

#[inline(always)]
#[track_caller]
fn on_host<T: Element, R: Reduction<T, Partial = T>>(range: Range<usize>, reducer: R, item: impl Fn(usize) -> T) -> T {
    let len = checked_len(&range);
    let mut tree = Tree::new();
    let mut items = [MaybeUninit::uninit(); LEAF];
    let mut done = 0;
    while done < len {
        let items = &mut items[..LEAF.min(len - done)];
        for (k, slot) in items.iter_mut().enumerate() {
            slot.write(item(range.start + done + k));
        }
        // SAFETY: the loop above wrote each item.
        tree.push(
            &reducer,
            reducer.leaf(
                unsafe { items.assume_init_ref() },
                #[inline(always)]
                |item| *item,
                done,
                None,
            ),
        );
        done += LEAF;
    }
    tree.total(&reducer)
}
