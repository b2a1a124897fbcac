//! Counting the elements of each bin.

use granum::backend::Backend;
use granum::prelude::*;
use granum::{AtomicNumber, Result, View, unrolled};

/// The most bins that a team counts in its scratch.
const MAX_SCRATCH_BINS: usize = 8192;
/// The most bins that a CPU counts in a local array.
const MAX_LOCAL_BINS: usize = 256;
const LANES: usize = 256;
/// How many elements a lane loads before it counts them, which keeps that many loads in flight.
const BATCH: usize = 16;

/// Sets `counts[b]` to the number of elements whose `bin` is `b`. A bin beyond `counts` counts nowhere, and a count
/// that does not fit wraps.
pub fn histogram<T: Element, C: AtomicNumber + Int, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    counts: &mut View<C, 1, S>,
    bin: Kernel<T, impl Function<T, Output = usize>>,
) -> Result<()> {
    let (len, bins) = (input.len(), counts.len());
    counts.fill(C::ZERO)?;
    match space.backend() {
        Backend::Device(_) if const { S::DEVICE } && bins <= MAX_SCRATCH_BINS && len >= LANES * BATCH => {
            in_scratch(space, input, counts, bin)
        }
        Backend::Host(_) if const { S::HOST } && bins <= MAX_LOCAL_BINS => in_local_arrays(space, input, counts, bin),
        _ => one_by_one(space, input, counts, bin),
    }
}

fn one_by_one<T: Element, C: AtomicNumber + Int, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    counts: &mut View<C, 1, S>,
    bin: Kernel<T, impl Function<T, Output = usize>>,
) -> Result<()> {
    counts.scatter_add(|sums| {
        let count = kernel!(sums = sums, |i| {
            let bin = bin.call(input[i]);
            if bin < sums.len() {
                sums.add(bin, C::ONE);
            }
        });
        space.parallel_for("histogram", 0..input.len(), count)
    })
}

/// Each iteration counts a block in an array of constant length with a spare last bin, which takes no branch.
fn in_local_arrays<T: Element, C: AtomicNumber + Int, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    counts: &mut View<C, 1, S>,
    bin: Kernel<T, impl Function<T, Output = usize>>,
) -> Result<()> {
    let len = input.len();
    let block = (len / 64).clamp(1 << 12, 1 << 16) / BATCH * BATCH;
    // SAFETY: each index is below `len`.
    let input = unsafe { input.unchecked() };
    counts.scatter_add(|sums| {
        let count = kernel!(sums = sums, |number: usize| {
            let mut own = [0u32; MAX_LOCAL_BINS + 1];
            let mut tally = |i: usize| own[bin.call(input[i]).min(MAX_LOCAL_BINS)] += 1;
            let (first, end) = (number * block, len.min((number + 1) * block));
            for batch in first / BATCH..end / BATCH {
                unrolled::<BATCH>(|k| tally(batch * BATCH + k));
            }
            for i in end / BATCH * BATCH..end {
                tally(i);
            }
            for bin in 0..sums.len().min(MAX_LOCAL_BINS) {
                sums.add(bin, own[bin].cast::<C>());
            }
        });
        space.parallel_for("histogram", 0..len.div_ceil(block), count)
    })
}

/// Each team counts a tile in its scratch, and adds the result to `counts`.
fn in_scratch<T: Element, C: AtomicNumber + Int, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    counts: &mut View<C, 1, S>,
    bin: Kernel<T, impl Function<T, Output = usize>>,
) -> Result<()> {
    let (len, bins) = (input.len(), counts.len());
    // A tile has many elements for each bin, as long as there are enough tiles to fill a GPU.
    let rounds = (bins / 32).min(len / (1024 * LANES * BATCH)).max(1);
    // SAFETY: each index is compared with `len`.
    let input = unsafe { input.unchecked() };
    let count = kernel!(counts = counts.atomic(), own = scratch(space, "histogram", [bins])?, |tile: usize| {
        lane_for(0..LANES, own.atomic(), |lane, own| {
            let tally = |element: T| {
                let bin = bin.call(element);
                if bin < own.len() {
                    own.fetch_add(bin, 1u32);
                }
            };
            for round in 0..rounds {
                let first = (tile * rounds + round) * (LANES * BATCH) + lane;
                if first + (BATCH - 1) * LANES < len {
                    let batch: [T; BATCH] = std::array::from_fn(|k| input[first + k * LANES]);
                    for k in 0..BATCH {
                        tally(batch[k]);
                    }
                } else {
                    (first..len).step_by(LANES).for_each(|i| tally(input[i]));
                }
            }
        });
        lane_for(0..bins, (), |bin, ()| {
            if own[bin] != 0 {
                counts.fetch_add(bin, own[bin].cast::<C>());
            }
        });
    });
    let tiles = League::new(0..len.div_ceil(rounds * LANES * BATCH)).team_size(LANES);
    space.parallel_for("histogram", tiles, count)
}
