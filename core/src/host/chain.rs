//! The single pass of a scan or a compaction over memory.
//!
//! It goes in rounds of as many tiles as fit in the threads' caches. In a round, each task writes out the tile that it
//! held and runs the kernel over its next one, which keeps memory busy in both directions. Between rounds, the caller
//! turns the tiles' totals into prefixes. So no write passes a position whose iteration has yet to run.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::driver::{Disjoint, Job};
use super::fault::Outcome;
use super::prefetch::Streams;
use super::room::{Line, with_room};
use crate::Result;
use crate::backend::{Cost, Executor, Tasks};
use crate::scan::RADIX;

pub(super) const GROUP: usize = RADIX * RADIX;
const TILE: usize = RADIX * GROUP;
/// The bytes by which requests for memory lead the kernel. About that many pass while one is served.
const LEAD: usize = 8 << 10;

/// What a scan or a compaction does with one group of results.
pub(super) trait Pass {
    /// What the kernel returns.
    type Item: Copy;
    /// An element of the output.
    type Held: Copy;
    type Total: Copy;

    fn identity(&self) -> Self::Total;

    fn combine(&self, left: Self::Total, right: Self::Total) -> Self::Total;

    /// The output, to ask for its elements ahead of `emit`.
    fn output(&self) -> &Streams;

    /// Takes in the items from position `first`, and gives their total.
    fn absorb(&self, items: &[Self::Item], first: usize, held: &mut [MaybeUninit<Self::Held>; GROUP]) -> Self::Total;

    /// Writes the group's part of the output, and gives the index at which the next part starts.
    ///
    /// # Safety
    /// `absorb` has seen these positions and `held`, and no other call has them.
    unsafe fn emit(
        &self,
        positions: Range<usize>,
        held: &[MaybeUninit<Self::Held>; GROUP],
        sums: &Sums<Self::Total>,
    ) -> usize;
}

/// The totals of the earlier tiles, of the earlier groups in the tile, and of a group itself.
#[derive(Clone, Copy)]
pub(super) struct Sums<T> {
    pub(super) tiles: T,
    pub(super) groups: T,
    pub(super) own: T,
}

/// A group between `absorb` and `emit`.
struct Waiting<P: Pass> {
    held: Line<[MaybeUninit<P::Held>; GROUP]>,
    groups: P::Total,
    own: P::Total,
}

struct Chain<'a, P: Pass> {
    pass: &'a P,
    job: &'a Job<'a, usize, P::Item>,
    /// The kernel's results, if it has run already.
    stored: Option<&'a [P::Item]>,
    /// The tiles in a round. Each has a slot in the arrays below.
    width: usize,
    waiting: Disjoint<MaybeUninit<Waiting<P>>>,
    /// A tile's total at the end of a round, and that of the tiles before it at the start of the next.
    totals: Disjoint<Line<MaybeUninit<P::Total>>>,
}

// SAFETY: items and totals are plain data, and calls of a pass write disjoint elements.
unsafe impl<P: Pass> Sync for Chain<'_, P> {}

/// Runs a job that is not empty through a pass, and gives the total.
pub(super) fn run<P: Pass>(
    executor: &dyn Executor,
    label: &str,
    pass: &P,
    job: &Job<'_, usize, P::Item>,
) -> Result<P::Total> {
    /// The bytes that a thread holds, which fit in a second cache.
    const HELD: usize = 256 << 10;
    let (len, threads) = (job.bounds.len, executor.threads());
    let tiles = len.div_ceil(TILE);
    let stored =
        (threads > 1 && tiles < 2 * threads && job.is_heavy()).then(|| job.results(executor, label)).transpose()?;
    let rounds = tiles.div_ceil(if threads > 1 { threads * (HELD / TILE / size_of::<P::Held>()).max(1) } else { 1 });
    let width = tiles.div_ceil(rounds);
    with_room::<{ 9 << 10 }, _, _>(len.min(width * TILE).div_ceil(GROUP), |waiting| {
        with_room::<1024, Line<P::Total>, _>(width, |totals| {
            let (waiting, totals) = (Disjoint(waiting.as_mut_ptr()), Disjoint(totals.as_mut_ptr().cast()));
            Chain { pass, job, stored: stored.as_deref(), width, waiting, totals }.run(executor, label)
        })
    })
}

impl<P: Pass> Chain<'_, P> {
    fn run(&self, executor: &dyn Executor, label: &str) -> Result<P::Total> {
        let (pass, job, width, tiles) = (self.pass, self.job, self.width, self.job.bounds.len.div_ceil(TILE));
        let (rounds, iterations) = (tiles.div_ceil(width), job.bounds.len.min(width * TILE));
        let (outcome, mut total) = (Outcome::new(label), None);
        for round in 0..=rounds {
            // SAFETY: the executor hands out each slot once, and `guard` runs nothing after a failure.
            let work = |slots, items: &mut _| unsafe { self.work(round, slots, items) };
            let run = |slots| outcome.guard(|| with_room::<4096, _, _>(GROUP, |items| work(slots, items)));
            if self.stored.is_some() || round == rounds && width == 1 {
                run(0..width);
            } else {
                // The last round runs no kernel. It is shared like the others, so that each thread meets what it holds.
                let spare = Cost::new();
                job.cost.get().inspect(|&cost| spare.set(cost));
                let cost = if round < rounds { job.cost } else { &spare };
                executor.execute(&Tasks { count: width, iterations, cost, run: &run });
            }
            outcome.guard(|| {
                let mut through = total.unwrap_or_else(|| pass.identity());
                // SAFETY: the round has ended, and has stored the total of each of its tiles.
                for Line(slot) in unsafe { self.totals.slice(0..tiles.saturating_sub(round * width).min(width)) } {
                    // SAFETY: as above.
                    let own = unsafe { std::mem::replace(slot, MaybeUninit::new(through)).assume_init() };
                    through = pass.combine(through, own);
                }
                total = Some(through);
            });
            if outcome.has_failed() {
                break;
            }
        }
        outcome.finish().map(|()| total.expect("a launch that did not fail has a total"))
    }

    /// Writes out what these slots hold from the round before, and fills them again.
    ///
    /// # Safety
    /// The earlier rounds have ended without a failure, and no other call in this one has these slots.
    unsafe fn work(&self, round: usize, slots: Range<usize>, items: &mut [MaybeUninit<P::Item>]) {
        let len = self.job.bounds.len;
        for slot in slots {
            let (mut within, tile) = (self.pass.identity(), (round * self.width + slot) * TILE);
            let leaving = if round > 0 { tile - self.width * TILE } else { len };
            // SAFETY: the slot is this call's. The round before has filled its leaving groups, and set their prefix.
            unsafe {
                let total = &mut (*self.totals.0.add(slot)).0;
                for k in 0..RADIX {
                    let part = |tile: usize| tile + k * GROUP..len.min(tile + (k + 1) * GROUP);
                    let (old, new) = (part(leaving), part(tile));
                    let group = self.waiting.0.wrapping_add(slot * RADIX + k).cast::<Waiting<P>>();
                    if !old.is_empty() {
                        let sums = Sums { tiles: total.assume_init(), groups: (*group).groups, own: (*group).own };
                        let next = self.pass.emit(old, &(*group).held.0, &sums);
                        self.pass.output().prefetch::<{ LEAD / 4 }>(next, GROUP);
                    }
                    if !new.is_empty() {
                        let items = self.items(new.clone(), items);
                        self.job.prefetch::<LEAD>(new.clone());
                        let own = self.pass.absorb(items, new.start, &mut (*group).held.0);
                        ((*group).groups, (*group).own) = (within, own);
                        within = self.pass.combine(within, own);
                    }
                }
                total.write(within);
            }
        }
    }

    /// # Safety
    /// No other call has these positions, of which there are at most a group.
    #[inline]
    unsafe fn items<'b>(&'b self, positions: Range<usize>, buffer: &'b mut [MaybeUninit<P::Item>]) -> &'b [P::Item] {
        if let Some(stored) = self.stored {
            return &stored[positions];
        }
        let buffer = &mut buffer[..positions.len()];
        // SAFETY: the caller has the positions, and `map` stores a result for each.
        unsafe {
            self.job.map(positions.start, buffer);
            buffer.assume_init_ref()
        }
    }
}
