//! The single pass of a scan or a compaction over memory.
//!
//! Threads take chunks by ticket. A thread runs the kernel over its chunk and holds the results in its cache, waits
//! until the chunk before has passed on its prefix, and writes them out. Whoever has an earlier ticket is already
//! running, so the wait ends.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::driver::Job;
use super::fault::Outcome;
use crate::Result;
use crate::backend::{Executor, Tasks};
use crate::scan::RADIX;

pub(super) const GROUP: usize = RADIX * RADIX;
const TILE: usize = RADIX * GROUP;

/// What a scan or a compaction does with one group of results.
pub(super) trait Pass {
    /// What the kernel returns.
    type Item: Copy;
    /// An element of the output.
    type Held: Copy;
    type Total: Copy;

    fn identity(&self) -> Self::Total;

    fn combine(&self, left: Self::Total, right: Self::Total) -> Self::Total;

    /// Takes in the items from position `first`, and gives their total.
    fn absorb(&self, items: &[Self::Item], first: usize, held: &mut [MaybeUninit<Self::Held>; GROUP]) -> Self::Total;

    /// Writes the group's part of the output.
    ///
    /// # Safety
    /// `absorb` has seen these positions and `held`, and no other call has them.
    unsafe fn emit(&self, positions: Range<usize>, held: &[MaybeUninit<Self::Held>; GROUP], sums: &Sums<Self::Total>);
}

/// The totals of the earlier tiles, of the earlier groups in the tile, and of a group itself.
#[derive(Clone, Copy)]
pub(super) struct Sums<T> {
    pub(super) tiles: T,
    pub(super) groups: T,
    pub(super) own: T,
}

/// A value that starts on a cache line and has its lines to itself.
#[repr(align(64))]
struct Lines<T>(T);

/// A group between `absorb` and `emit`.
struct Waiting<P: Pass> {
    held: Lines<[MaybeUninit<P::Held>; GROUP]>,
    sums: Sums<P::Total>,
}

struct Chain<'a, P: Pass> {
    pass: &'a P,
    job: &'a Job<'a, usize, P::Item>,
    /// The kernel's results, if it has run already.
    stored: Option<&'a [P::Item]>,
    outcome: &'a Outcome<'a>,
    /// The positions in a chunk: whole tiles.
    chunk: usize,
    tickets: Lines<AtomicUsize>,
    /// The chunk that may take the total of those before it, and that total.
    turn: Lines<(AtomicUsize, UnsafeCell<P::Total>)>,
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
    let most = if threads > 1 { HELD / (TILE * size_of::<P::Held>()) } else { 1 };
    let outcome = Outcome::new(label);
    let chain = Chain {
        pass,
        job,
        stored: stored.as_deref(),
        outcome: &outcome,
        chunk: TILE * (tiles / (4 * threads)).min(most).max(1),
        tickets: Lines(AtomicUsize::new(0)),
        turn: Lines((AtomicUsize::new(0), UnsafeCell::new(pass.identity()))),
    };
    // SAFETY: the calls ask for as many chunks as there are.
    let run = |tasks: Range<usize>| outcome.guard(|| unsafe { chain.work(tasks.len()) });
    let count = len.div_ceil(chain.chunk);
    if stored.is_some() {
        run(0..count);
    } else {
        executor.execute(&Tasks { count, iterations: len, cost: job.cost, run: &run });
    }
    let total = chain.turn.0.1.into_inner();
    outcome.finish().map(|()| total)
}

impl<P: Pass> Chain<'_, P> {
    /// Does this many chunks. It writes each while it reads the next, which keeps memory busy in both directions.
    ///
    /// # Safety
    /// All calls together ask for no more chunks than there are.
    unsafe fn work(&self, chunks: usize) {
        let len = self.job.bounds.len;
        let mut waiting = Box::<[Waiting<P>]>::new_uninit_slice(self.chunk.min(len).div_ceil(GROUP));
        let mut items = Box::<Lines<[MaybeUninit<P::Item>; GROUP]>>::new_uninit();
        // SAFETY: they may be uninitialised.
        let items = unsafe { &mut items.assume_init_mut().0 };
        let mut leaving = 0..0;
        for round in 0..=chunks {
            let ticket = (round < chunks).then(|| self.tickets.0.fetch_add(1, Relaxed));
            let coming = ticket.map_or(0..0, |ticket| ticket * self.chunk..len.min((ticket + 1) * self.chunk));
            for (k, group) in waiting.iter_mut().enumerate() {
                let part = |chunk: &Range<usize>| chunk.start + k * GROUP..chunk.end.min(chunk.start + (k + 1) * GROUP);
                let (old, new, group) = (part(&leaving), part(&coming), group.as_mut_ptr());
                // SAFETY: the ticket gives these positions to this call, and the last round filled the leaving groups.
                unsafe {
                    if !old.is_empty() {
                        self.pass.emit(old, &(*group).held.0, &(*group).sums);
                    }
                    if !new.is_empty() {
                        let own = self.pass.absorb(self.items(new.clone(), items), new.start, &mut (*group).held.0);
                        (&raw mut (*group).sums).write(Sums { tiles: own, groups: own, own });
                    }
                }
            }
            // SAFETY: the loop has filled these groups.
            let filled = unsafe { waiting[..coming.len().div_ceil(GROUP)].assume_init_mut() };
            if ticket.is_none_or(|ticket| !self.link(ticket, filled)) {
                return;
            }
            leaving = coming;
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

    /// Waits for a chunk's turn, and gives its groups their prefixes. Returns false if the launch has failed.
    fn link(&self, ticket: usize, groups: &mut [Waiting<P>]) -> bool {
        let mut round = 0u32;
        while self.turn.0.0.load(Acquire) != ticket {
            if self.outcome.has_failed() {
                return false;
            }
            round = round.wrapping_add(1);
            // There may be more threads than cores.
            if round.is_multiple_of(256) { std::thread::yield_now() } else { std::hint::spin_loop() }
        }
        // SAFETY: the total belongs to the chunk whose turn it is.
        let mut total = unsafe { *self.turn.0.1.get() };
        for tile in groups.chunks_mut(RADIX) {
            let mut within = self.pass.identity();
            for Waiting { sums, .. } in tile {
                (sums.tiles, sums.groups) = (total, within);
                within = self.pass.combine(within, sums.own);
            }
            total = self.pass.combine(total, within);
        }
        // SAFETY: as above.
        unsafe { *self.turn.0.1.get() = total };
        self.turn.0.0.store(ticket + 1, Release);
        true
    }
}
