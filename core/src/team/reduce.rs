//! Reductions inside one iteration of a kernel.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::group::Group;
use crate::reduce::{LANES, LEAF, Tree};
use crate::{Element, Reduction, device};

/// The most iterations of a nested reduction.
const MAX_LEN: usize = u32::MAX as usize;
/// The most subtrees of that many iterations that wait for a neighbour.
const DEPTH: usize = 25;

/// Inside a kernel, combines `item(j)` for each `j` of `range`, in the order that `parallel_reduce` uses. In a
/// [`League`](crate::League), the lanes of the team or thread share the items.
///
/// A plain loop that adds floats must do so one after the other. This order instead lets a CPU use its SIMD lanes, and
/// gives the same bits on every backend and for every team size. The range has fewer than 2^32 indices.
#[device(host = on_host)]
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
        together::<false, T, R>(first, len, reducer, item)
    }
}

/// Like [`lane_reduce`], but evaluates each item on a thread as in [`thread_for`](crate::thread_for).
#[device(host = on_host)]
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
        together::<true, T, R>(first, len, reducer, item)
    }
}

/// Adds leaf number `leaf` to the finished subtrees, of which there is one for each bit that is set in that number.
#[device]
fn push<T: Element, R: Reduction<T, Partial = T>>(reducer: &R, finished: &mut [T; DEPTH], leaf: usize, mut partial: T) {
    for level in 0..leaf.trailing_ones() as usize {
        partial = Reduction::combine(reducer, finished[level], partial);
    }
    finished[leaf.trailing_ones() as usize] = partial;
}

/// Combines the finished subtrees with the last leaf, which has this number.
#[device]
fn finish<T: Element, R: Reduction<T, Partial = T>>(
    reducer: &R,
    finished: &[T; DEPTH],
    mut leaf: usize,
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
#[device]
fn together<const THREADS: bool, T: Element, R: Reduction<T, Partial = T>>(
    start: usize,
    len: usize,
    reducer: R,
    item: impl Fn(usize) -> T,
) -> T {
    let (rank, part) = (Group::rank(), Group::part::<THREADS>());
    let workers = (Group::width() / part).min(LANES);
    let (worker, squad, squads) = (rank / part % workers, rank / part / workers, Group::width() / part / workers);
    let leaves = len.div_ceil(LEAF);
    let span = if squads == 1 { leaves } else { leaves.div_ceil(squads).next_power_of_two() };
    // Joins the results of two sets of lanes that are `distance` apart, if the second has one.
    let join = |own: T, distance: usize, both: bool| {
        let other = Group::shuffle(own, rank ^ distance, 2 * distance);
        let (left, right) = if rank & distance == 0 { (own, other) } else { (other, own) };
        Group::within::<false, T>(|| if both { Reduction::combine(&reducer, left, right) } else { left })
    };
    let (mut finished, mut total) = (Group::blank::<[T; DEPTH]>(), Reduction::identity(&reducer));
    for k in 0..span {
        let done = (squad * span + k) * LEAF;
        let left = len.saturating_sub(done);
        let mut partial =
            Group::within::<THREADS, T>(|| own_lanes(start.wrapping_add(done), left, worker, workers, &reducer, &item));
        for level in 1..workers.ilog2() + 1 {
            partial = join(partial, (workers >> level) * part, true);
        }
        Group::within::<false, ()>(|| {
            if left > LEAF && k + 1 < span {
                push(&reducer, &mut finished, k, partial);
            } else if left > 0 {
                total = finish(&reducer, &finished, k, partial);
            }
        });
    }
    for level in 0..squads.ilog2() {
        let right = (squad >> level | 1) << level;
        total = join(total, (workers * part) << level, right * span < leaves);
    }
    total
}

/// Folds those lanes of a leaf whose number is `worker` modulo `workers`. The leaf has `left` items at most.
#[device]
fn own_lanes<T: Element, R: Reduction<T, Partial = T>>(
    first: usize,
    left: usize,
    worker: usize,
    workers: usize,
    reducer: &R,
    item: &impl Fn(usize) -> T,
) -> T {
    let (each, mut lanes) = (LANES / workers, [Reduction::identity(reducer); LANES]);
    if left >= LEAF {
        for row in 0..const { LEAF / LANES } {
            for k in 0..each {
                lanes[k] = Reduction::combine(reducer, lanes[k], item(first + worker + row * LANES + k * workers));
            }
        }
    } else {
        for row in 0..left.div_ceil(LANES) {
            for k in 0..each {
                if worker + row * LANES + k * workers < left {
                    lanes[k] = Reduction::combine(reducer, lanes[k], item(first + worker + row * LANES + k * workers));
                }
            }
        }
    }
    for level in 1..each.ilog2() + 1 {
        for k in 0..LANES / 2 {
            if k < each >> level {
                lanes[k] = Reduction::combine(reducer, lanes[k], lanes[k + (each >> level)]);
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
            return finish(&reducer, &finished, leaf, partial);
        }
        push(&reducer, &mut finished, leaf, partial);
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
    assert!(len <= MAX_LEN, "a nested reduction takes fewer than 2^32 indices, not {len}");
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
