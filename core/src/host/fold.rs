//! Reductions on the host, in the one order of [`Reduce`](crate::backend::Reduce).

use std::mem::MaybeUninit;
use std::ops::Range;

use super::driver::{Disjoint, FAST, Job, further, localized};
use super::fault::{Outcome, guarded};
use super::room::{Line, with_room};
use super::{columns, vectorized};
use crate::backend::{Executor, Tasks};
use crate::domain::Bounds;
use crate::kernel::{Proof, Run};
use crate::reduce::{LEAF, Tree, fold_whole_leaf};
use crate::{Coordinates, Element, Reduction, Result};

/// The bytes of results between the kernel's loop and the fold. They are few, so that they stay in the first cache and so
/// that memory is not idle for long during the fold.
const BATCH: usize = 4096;

/// Runs and folds this many whole leaves of one row, from an index and its position, in the kernel's fast form.
type Stream<I, R, P> = unsafe fn(*const (), &R, (I, usize), usize, &mut Tree<P>);

/// The result of an empty launch. A user's `identity` can fault there as in any other.
#[cold]
pub(crate) fn identity<T: Element, R: Reduction<T>>(label: &str, reducer: &R) -> Result<R::Partial> {
    guarded(label, || reducer.identity())
}

#[inline]
pub(crate) fn reduce<I: Coordinates, T: Element, R: Reduction<T>, B: Run<I, Result = T>>(
    executor: &dyn Executor,
    label: &str,
    bounds: &Bounds<I>,
    reducer: &R,
    body: &B,
) -> Result<R::Partial> {
    if bounds.len == 0 {
        return identity(label, reducer);
    }
    // A loop that writes views, or whose lanes outgrow the registers, vectorises only apart from the fold.
    let stream: Option<Stream<I, R, R::Partial>> = if const {
        !cfg!(debug_assertions) && R::ONE_PASS && size_of::<R::Partial>() <= 8 && size_of::<B::Outputs>() == 0
    } {
        Some(stream::<I, T, R, B>)
    } else {
        None
    };
    let mut job = Job::new(executor, label, bounds, body)?;
    if const { !R::ORDERED && !R::NUMBERED } {
        job.free_order();
    } else if const { I::RANK > 1 && size_of::<R::Partial>() <= columns::MAX_PARTIAL }
        && let Some(slabs) = columns::Slabs::of(&job)
    {
        return slabs.reduce(executor, label, reducer);
    }
    reduce_job(executor, label, reducer, &job, stream)
}

fn reduce_job<I: Coordinates, T: Element, R: Reduction<T>>(
    executor: &dyn Executor,
    label: &str,
    reducer: &R,
    job: &Job<'_, I, T>,
    stream: Option<Stream<I, R, R::Partial>>,
) -> Result<R::Partial> {
    let (len, threads) = (job.bounds.len, executor.threads());
    let leaves = len.div_ceil(LEAF);
    let (outcome, mut tree) = (Outcome::new(label), Tree::new());
    let mut total = None;
    if threads == 1 {
        // SAFETY: this is the only call.
        outcome.guard(|| total = Some(unsafe { fold_span(reducer, job, stream, 0..len) }));
    } else if leaves < 4 * threads && job.is_heavy() {
        // Too few leaves to keep the threads busy: share out single iterations, and fold their results afterwards.
        let results = job.results(executor, label)?;
        outcome.guard(|| {
            fold_leaves(reducer, &results, 0, &mut tree);
            total = Some(tree.total(reducer));
        });
    } else {
        let span = LEAF * leaves_per_task(leaves, threads, job.cost.get());
        let count = len.div_ceil(span);
        let mut partials = Box::<[Line<R::Partial>]>::new_uninit_slice(count);
        let shared = Disjoint(partials.as_mut_ptr());
        let run = |tasks: Range<usize>| {
            outcome.guard(|| {
                // SAFETY: the executor hands out each task once.
                for (task, partial) in tasks.clone().zip(unsafe { shared.slice(tasks) }) {
                    // SAFETY: as above.
                    partial.write(Line(unsafe {
                        fold_span(reducer, job, stream, task * span..len.min((task + 1) * span))
                    }));
                }
            });
        };
        executor.execute(&Tasks { count, iterations: len, cost: job.cost, run: &run });
        outcome.guard(|| {
            // SAFETY: `guard` runs this only if no task failed.
            partials.iter().for_each(|partial| tree.push(reducer, unsafe { partial.assume_init_ref() }.0));
            total = Some(tree.total(reducer));
        });
    }
    outcome.finish().map(|()| total.expect("a launch that did not fail has a total"))
}

/// The size of a task, which is a whole subtree: a power of two of leaves. Many small tasks let threads take over from
/// a slow one, but in a short launch collecting their results would cost more, so it gets the fewest that share evenly.
fn leaves_per_task(leaves: usize, threads: usize, cost: Option<f32>) -> usize {
    /// The nanoseconds of one thread's share in a short launch.
    const SHORT: f32 = 50_000.0;
    let (share, small) = (leaves.div_ceil(threads), leaves.div_ceil(32 * threads).next_power_of_two());
    if cost.is_none_or(|cost| cost * (share * LEAF) as f32 > SHORT) {
        return small;
    }
    let mut sizes = (0..=share.next_power_of_two().ilog2()).rev().map(|level| 1 << level);
    sizes.find(|&size| 8 * share.next_multiple_of(size) <= 9 * share).unwrap_or(1)
}

/// Runs and folds the positions of a subtree.
///
/// # Safety
/// No other call has these positions.
unsafe fn fold_span<I: Coordinates, T: Element, R: Reduction<T>>(
    reducer: &R,
    job: &Job<'_, I, T>,
    stream: Option<Stream<I, R, R::Partial>>,
    span: Range<usize>,
) -> R::Partial {
    let leaves = (BATCH / (LEAF * size_of::<T>().max(1))).max(1);
    // SAFETY: the caller's duty is the same.
    with_room::<BATCH, _, _>(leaves * LEAF, |buffer| unsafe { fold_through(reducer, job, stream, span, buffer) })
}

/// # Safety
/// As for [`fold_span`].
#[inline]
unsafe fn fold_through<I: Coordinates, T: Element, R: Reduction<T>>(
    reducer: &R,
    job: &Job<'_, I, T>,
    stream: Option<Stream<I, R, R::Partial>>,
    span: Range<usize>,
    buffer: &mut [MaybeUninit<T>],
) -> R::Partial {
    let mut tree = Tree::new();
    let mut first = span.start;
    while first < span.end {
        let mut len = buffer.len().min(span.end - first);
        if let Some(stream) = stream {
            let index = job.bounds.index(first);
            let leaves = job.fast_run(index).min(span.end - first) / LEAF;
            if leaves > 0 {
                // SAFETY: the caller has these positions, and they suit the fast form.
                unsafe { stream(job.body, reducer, (index, first), leaves, &mut tree) };
                first += leaves * LEAF;
                continue;
            }
            if job.bounds.end.as_slice()[I::RANK - 1] - job.bounds.start.as_slice()[I::RANK - 1] >= buffer.len() {
                len = len.min(LEAF);
            }
        }
        // SAFETY: the caller has these positions, and `map` stores a result for each.
        let results = unsafe {
            job.map(first, &mut buffer[..len]);
            buffer[..len].assume_init_ref()
        };
        job.prefetch::<0>(first + len..first + len + len / 2);
        fold_leaves(reducer, results, first, &mut tree);
        first += len;
    }
    tree.total(reducer)
}

vectorized! {
    fn fold_leaves<T: Element, R: Reduction<T>>(reducer: &R, results: &[T], first: usize, tree: &mut Tree<R::Partial>) {
        for (k, leaf) in results.chunks(LEAF).enumerate() {
            let partial = reducer.leaf(leaf, #[inline(always)] |result| *result, first + k * LEAF, tree.earliest());
            tree.push(reducer, partial);
        }
    }
}

vectorized! {
    unsafe fn stream<I: Coordinates, T: Element, R: Reduction<T>, B: Run<I, Result = T>>(body: *const (), reducer: &R, start: (I, usize), leaves: usize, tree: &mut Tree<R::Partial>) {
        // SAFETY: the caller passes its job's kernel, and positions of its own that suit the fast form.
        unsafe {
            let body = &*body.cast::<B>();
            localized::<I, B, FAST>(body, #[inline(always)] |captures, outputs| {
                for leaf in 0..leaves {
                    let partial = fold_whole_leaf(
                        R::ORDERED,
                        reducer.identity(),
                        #[inline(always)]
                        |k| reducer.lift(body.run(captures, further(start.0, leaf * LEAF + k), outputs, Proof(true)), start.1 + leaf * LEAF + k),
                        #[inline(always)]
                        |left, right| reducer.combine(left, right),
                    );
                    tree.push(reducer, partial);
                }
            });
        }
    }
}
