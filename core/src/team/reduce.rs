//! Reductions inside one iteration of a kernel.

use std::mem::MaybeUninit;
use std::ops::Range;

use granum_macros::library;

use super::group::Group;
use crate::reduce::{LANES, LEAF, Tree};
use crate::{Element, Reduction, device};

/// The most iterations of a nested loop.
pub(super) const MAX_LEN: usize = 1 << 31;
/// The most subtrees of that many iterations that wait for a neighbour.
const DEPTH: usize = 24;

/// Inside a kernel, combines `item(j)` for each `j` of `range`, in the order that `parallel_reduce` uses. In a
/// [`League`](crate::League), the lanes of the team or thread share the items.
///
/// A plain loop that adds floats must do so one after the other. This order instead lets a CPU use its SIMD lanes, and
/// gives the same bits on every backend and for every team size. The range has at most 2^31 indices.
#[library(host = on_host)]
#[track_caller]
pub fn lane_reduce<T: Element, R: Reduction<T, Partial = T>>(
    range: Range<usize>,
    reducer: R,
    item: impl Fn(usize) -> T,
) -> T {
    let (first, len) = (range.start, checked_len(&range));
    if Group::is_single() {
        alone(first, len, reducer, item)
    } else {
        together::<false, T, R>(first, len as u32, reducer, item)
    }
}

/// Like [`lane_reduce`], but evaluates each item on a thread as in [`thread_for`](crate::thread_for).
#[library(host = on_host)]
#[track_caller]
pub fn thread_reduce<T: Element, R: Reduction<T, Partial = T>>(
    range: Range<usize>,
    reducer: R,
    item: impl Fn(usize) -> T,
) -> T {
    let (first, len) = (range.start, checked_len(&range));
    if Group::is_single() {
        alone(first, len, reducer, item)
    } else {
        together::<true, T, R>(first, len as u32, reducer, item)
    }
}

/// Adds leaf number `leaf` to the finished subtrees, of which there is one for each bit that is set in that number.
#[device]
fn push<T: Element, R: Reduction<T, Partial = T>>(reducer: &R, finished: &mut [T; DEPTH], leaf: u32, mut partial: T) {
    let mut level = 0;
    while leaf >> level & 1 == 1 {
        partial = Reduction::combine(reducer, finished[level as usize], partial);
        level += 1;
    }
    finished[level as usize] = partial;
}

/// Combines the finished subtrees with the last leaf, which has this number.
#[device]
fn finish<T: Element, R: Reduction<T, Partial = T>>(
    reducer: &R,
    finished: &[T; DEPTH],
    mut leaf: u32,
    mut partial: T,
) -> T {
    while leaf != 0 {
        partial = Reduction::combine(reducer, finished[leaf.trailing_zeros() as usize], partial);
        leaf &= leaf - 1;
    }
    partial
}

/// A reduction by a group. Up to 32 of its smaller groups, the *workers*, form a *squad* that folds a leaf at a time.
/// Each squad takes a subtree. All squads take the same steps, since a shuffle may be a barrier for the whole group.
///
/// Only in the first lane of a squad are the operands in order.
#[device]
fn together<const THREADS: bool, T: Element, R: Reduction<T, Partial = T>>(
    start: usize,
    len: u32,
    reducer: R,
    item: impl Fn(usize) -> T,
) -> T {
    let (rank, part, leaf) = (Group::rank(), Group::part::<THREADS>(), LEAF as u32);
    let workers = (Group::width() / part).min(LANES);
    let (worker, squad) = ((rank / part % workers) as u32, (rank / part / workers) as u32);
    let (squads, leaves) = ((Group::width() / part / workers) as u32, len.div_ceil(leaf));
    let span = if squads == 1 { leaves } else { leaves.div_ceil(squads).next_power_of_two() };
    let (mut finished, mut total) = (Group::blank::<[T; DEPTH]>(), Reduction::identity(&reducer));
    for k in 0..span {
        let done = (squad * span + k) * leaf;
        let (first, left) = (start.wrapping_add(done as usize), len.saturating_sub(done));
        let mut partial =
            Group::within::<THREADS, T>(|| own_lanes(first, left, worker, workers as u32, &reducer, &item));
        for level in 0..5 {
            if 16 >> level < workers {
                let distance = (16 >> level) * part;
                let right = Group::shuffle(partial, rank ^ distance, 2 * distance);
                partial = Group::within::<false, T>(|| Reduction::combine(&reducer, partial, right));
            }
        }
        Group::within::<false, ()>(|| {
            if left > leaf && k + 1 < span {
                push(&reducer, &mut finished, k, partial);
            } else if left > 0 {
                total = finish(&reducer, &finished, k, partial);
            }
        });
    }
    // Each run of as many lanes as there are squads fetches their results, and joins them.
    let own = rank as u32 % squads;
    total = Group::shuffle(total, own as usize * workers * part, Group::width());
    for level in 0..5 {
        if 1 << level < squads {
            let other = Group::shuffle(total, rank ^ 1 << level, 2 << level);
            let (left, right) = if own >> level & 1 == 0 { (total, other) } else { (other, total) };
            let has_right = ((own >> level | 1) << level) * span < leaves;
            total =
                Group::within::<false, T>(|| if has_right { Reduction::combine(&reducer, left, right) } else { left });
        }
    }
    Group::sync();
    total
}

/// Folds those lanes of a leaf whose number is `worker` modulo `workers`. The leaf has `left` items at most.
#[device]
fn own_lanes<T: Element, R: Reduction<T, Partial = T>>(
    first: usize,
    left: u32,
    worker: u32,
    workers: u32,
    reducer: &R,
    item: &impl Fn(usize) -> T,
) -> T {
    let (each, mut lanes) = (LANES / workers as usize, [Reduction::identity(reducer); LANES]);
    let (own, step) = (first.wrapping_add(worker as usize), workers as usize);
    if left >= LEAF as u32 {
        for row in 0..const { LEAF / LANES } {
            for k in 0..each {
                lanes[k] = Reduction::combine(reducer, lanes[k], item(own + row * LANES + k * step));
            }
        }
    } else {
        let mut done = 0;
        while done + worker < left {
            for k in 0..each {
                // The second test follows from the third, but removes the item outright if `left` is a small constant.
                let ahead = k as u32 * workers;
                if k == 0 || ahead < left && done + worker + ahead < left {
                    lanes[k] = Reduction::combine(reducer, lanes[k], item(own + done as usize + k * step));
                }
            }
            done += LANES as u32;
        }
    }
    for level in 0..5 {
        for k in 0..16 >> level {
            if 16 >> level < each {
                lanes[k] = Reduction::combine(reducer, lanes[k], lanes[k + (16 >> level)]);
            }
        }
    }
    lanes[0]
}

/// A reduction by one lane.
#[device]
fn alone<T: Element, R: Reduction<T, Partial = T>>(
    start: usize,
    len: usize,
    reducer: R,
    item: impl Fn(usize) -> T,
) -> T {
    let mut finished = Group::blank::<[T; DEPTH]>();
    for leaf in 0..len.div_ceil(LEAF) {
        let (first, left) = (start + leaf * LEAF, len - leaf * LEAF);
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
        let partial = Reduction::combine(&reducer, even, odd);
        if left <= LEAF {
            return finish(&reducer, &finished, leaf as u32, partial);
        }
        push(&reducer, &mut finished, leaf as u32, partial);
    }
    Reduction::identity(&reducer)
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
    assert!(len <= MAX_LEN, "a nested reduction takes at most 2^31 indices, not {len}");
    len
}

#[inline(always)]
#[track_caller]
fn on_host<T: Element, R: Reduction<T, Partial = T>>(range: Range<usize>, reducer: R, item: impl Fn(usize) -> T) -> T {
    let len = checked_len(&range);
    if (1..=LANES).contains(&len) {
        // With one item in a lane at most, nothing needs to pass through memory.
        let mut lanes = [reducer.identity(); LANES];
        for (k, lane) in lanes[..len].iter_mut().enumerate() {
            *lane = reducer.combine(*lane, item(range.start + k));
        }
        for half in [16, 8, 4, 2, 1] {
            for k in 0..half {
                lanes[k] = reducer.combine(lanes[k], lanes[k + half]);
            }
        }
        return lanes[0];
    }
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
