//! Reductions that keep the row-major order of [`Reduce`](crate::backend::Reduce) over column-major memory.
//!
//! A *slab* has the positions with one first index. A task takes a band of neighbouring slabs, and in each the leaves
//! that start within a window of *steps* from the slab's start. It runs one step of the whole band at a time, which
//! lies side by side in memory, and keeps the lanes of each slab's current leaf.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::driver::{Disjoint, Job};
use super::fault::Outcome;
use super::vectorized;
use crate::backend::{Executor, Tasks};
use crate::domain::{following, reversed};
use crate::reduce::{LANES, LEAF, Tree, fold_lanes};
use crate::{Coordinates, Element, Reduction, Result};

/// The largest partial result whose lanes for a whole band stay in a cache, in bytes.
pub(super) const MAX_PARTIAL: usize = 64;
/// The most bytes of partial results in one step of a band.
const BAND: usize = 4096;
/// The fewest steps in a window. Its ragged ends, a leaf for each slab, run in row-major order.
const WINDOW: usize = 4 * LEAF;
/// How many steps ahead memory is asked for. Steps lie too far apart for a processor to foresee them.
const AHEAD: usize = 3;

pub(super) struct Slabs<'a, I, T> {
    job: &'a Job<'a, I, T>,
    reversed: Job<'a, I, T>,
    count: usize,
    /// The positions in each slab.
    steps: usize,
}

impl<'a, I: Coordinates, T: Element> Slabs<'a, I, T> {
    /// The slabs of a job that gains from them.
    #[inline]
    pub(super) fn of(job: &'a Job<'a, I, T>) -> Option<Self> {
        const FEWEST: usize = 8;
        let (reversed, count) = (job.reversed()?, job.bounds.end.as_slice()[0] - job.bounds.start.as_slice()[0]);
        let steps = job.bounds.len / count;
        (count >= FEWEST && steps >= WINDOW && job.bounds.team.is_none()).then_some(Self {
            job,
            reversed,
            count,
            steps,
        })
    }

    pub(super) fn reduce<R: Reduction<T>>(
        &self,
        executor: &dyn Executor,
        label: &str,
        reducer: &R,
    ) -> Result<R::Partial> {
        let (len, threads) = (self.job.bounds.len, executor.threads());
        let fitting = self.count.div_ceil(BAND / size_of::<R::Partial>().max(1));
        let windows = threads.div_ceil(fitting).min(self.steps / WINDOW);
        let bands = (threads.div_ceil(windows) * fitting.div_ceil(threads)).max(fitting).min(self.count);
        let mut leaves = Box::<[R::Partial]>::new_uninit_slice(len.div_ceil(LEAF));
        let (outcome, shared) = (Outcome::new(label), Disjoint(leaves.as_mut_ptr()));
        let part = |whole: usize, parts: usize, k: usize| whole * k / parts..whole * (k + 1) / parts;
        let run = |tasks: Range<usize>| {
            for task in tasks {
                let (band, window) = (part(self.count, bands, task % bands), part(self.steps, windows, task / bands));
                // SAFETY: the executor hands out each task once, and each leaf starts in one task's part of one slab.
                outcome.guard(|| unsafe { fold_band(self, reducer, band, window, &shared) });
            }
        };
        executor.execute(&Tasks { count: bands * windows, iterations: len, cost: self.job.cost, run: &run });
        let (mut tree, mut total) = (Tree::new(), None);
        outcome.guard(|| {
            // SAFETY: `guard` runs this only if no task failed.
            leaves.iter().for_each(|leaf| tree.push(reducer, unsafe { leaf.assume_init() }));
            total = Some(tree.total(reducer));
        });
        outcome.finish().map(|()| total.expect("a launch that did not fail has a total"))
    }
}

vectorized! {
    /// # Safety
    /// No other call has the leaves that start in this band and window, which is at least a leaf long.
    unsafe fn fold_band<I: Coordinates, T: Element, R: Reduction<T>>(slabs: &Slabs<'_, I, T>, reducer: &R, band: Range<usize>, window: Range<usize>, leaves: &Disjoint<MaybeUninit<R::Partial>>) {
        let (Slabs { job, steps, .. }, width) = (slabs, band.len());
        let position = |slab: usize, step: usize| (band.start + slab) * steps + step;
        // A row has the lane of each slab that takes the steps with one remainder. An odd pitch spreads rows over a cache.
        let pitch = 8 * (width.div_ceil(8) | 1);
        let (mut lanes, mut items) = (vec![reducer.identity(); LANES * pitch], Box::new_uninit_slice(width.max(LEAF)));
        let finish = |lanes: &mut [R::Partial], slab: usize, step: usize| {
            let mut own = [reducer.identity(); LANES];
            for (lane, own) in own.iter_mut().enumerate() {
                std::mem::swap(own, &mut lanes[lane.wrapping_sub(position(slab, 0)) % LANES * pitch + slab]);
            }
            let leaf = fold_lanes(own, #[inline(always)] |left, right| reducer.combine(left, right));
            // SAFETY: the leaf is this call's.
            unsafe { (*leaves.0.add(position(slab, step) / LEAF)).write(leaf) };
        };
        let ragged = |lanes: &mut [R::Partial], items: &mut [MaybeUninit<T>], slab: usize, span: Range<usize>| {
            let (first, items) = (position(slab, span.start), &mut items[..span.len()]);
            if !span.is_empty() {
                // SAFETY: these positions are in a leaf of this call, and `map` stores a result for each.
                unsafe { job.map(first, items) };
            }
            for (k, item) in items.iter().enumerate() {
                let lane = &mut lanes[(span.start + k) % LANES * pitch + slab];
                // SAFETY: as above.
                *lane = reducer.combine(*lane, reducer.lift(unsafe { item.assume_init() }, first + k));
            }
        };
        // The first step from this one at which a slab starts a leaf, or at which the launch ends.
        let boundary = |slab, step| position(slab, step).next_multiple_of(LEAF).min(job.bounds.len) - position(slab, 0);

        let together = window.start + LEAF - 1..window.end;
        (0..width).for_each(|slab| ragged(&mut lanes, &mut items, slab, boundary(slab, window.start)..together.start));
        // The slabs whose leaves end at the same step are a period apart.
        let (period, mut earliest) = (LEAF >> steps.trailing_zeros().min(LEAF.ilog2()), [width; LEAF]);
        (0..period.min(width)).for_each(|slab| earliest[!position(slab, 0) % LEAF] = slab);
        let [mut index, mut ahead] = [0, AHEAD].map(|by| job.bounds.index(position(0, (together.start + by).min(steps - 1))));
        for step in together {
            job.streams.prefetch::<0>(ahead, width);
            // SAFETY: these steps are in this call's leaves in every slab, and `map` stores a result for each.
            let items = unsafe {
                slabs.reversed.map_from(reversed(index), &mut items[..width]);
                items[..width].assume_init_ref()
            };
            (index, ahead) = (following(index, job.bounds.start, job.bounds.end), following(ahead, job.bounds.start, job.bounds.end));
            for (slab, (lane, &item)) in lanes[step % LANES * pitch..].iter_mut().zip(items).enumerate() {
                *lane = reducer.combine(*lane, reducer.lift(item, position(slab, step)));
            }
            (earliest[step % LEAF]..width).step_by(period).for_each(#[inline(always)] |slab| finish(&mut lanes, slab, step));
        }
        for slab in (0..width).filter(|&slab| position(slab, window.end) % LEAF > 0) {
            ragged(&mut lanes, &mut items, slab, window.end..boundary(slab, window.end));
            finish(&mut lanes, slab, window.end);
        }
    }
}
