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
        // One thread walks the lanes in the order of their tree, so it holds few partial results. It takes four
        // neighbouring lanes at a time, whose loads can then be one.
        let mut quad = [Reduction::identity(&reducer); 4];
        let (mut q16, mut q8, mut q4) = (quad, quad, quad);
        for turn in 0..8u32 {
            let lane = 4 * (turn.reverse_bits() >> 29) as usize;
            quad = [Reduction::identity(&reducer); 4];
            if left >= LEAF {
                for row in 0..const { LEAF / LANES } {
                    for k in 0..4 {
                        quad[k] = Reduction::combine(&reducer, quad[k], item(first + lane + row * LANES + k));
                    }
                }
            } else {
                for row in 0..(left + LANES - 1 - lane) / LANES {
                    for k in 0..4 {
                        if lane + row * LANES + k < left {
                            quad[k] = Reduction::combine(&reducer, quad[k], item(first + lane + row * LANES + k));
                        }
                    }
                }
            }
            let _ = merge(&reducer, turn & 1 == 0, &mut q16, &mut quad)
                && merge(&reducer, turn & 2 == 0, &mut q8, &mut quad)
                && merge(&reducer, turn & 4 == 0, &mut q4, &mut quad);
        }
        let (even, odd) =
            (Reduction::combine(&reducer, quad[0], quad[2]), Reduction::combine(&reducer, quad[1], quad[3]));
        let mut partial = Reduction::combine(&reducer, even, odd);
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

/// Keeps left subtrees for later, or joins right ones to them and tells the caller to go up a level.
#[device]
fn merge<T: Element, R: Reduction<T, Partial = T>>(
    reducer: &R,
    is_left: bool,
    left: &mut [T; 4],
    quad: &mut [T; 4],
) -> bool {
    if is_left {
        *left = *quad;
    } else {
        for k in 0..4 {
            quad[k] = Reduction::combine(reducer, left[k], quad[k]);
        }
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
        let items = unsafe { items.assume_init_ref() };
        tree.push(
            &reducer,
            reducer.leaf(
                items,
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
