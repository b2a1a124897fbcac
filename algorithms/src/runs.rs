//! Algorithms on runs of equal neighbours.

use granum::ops::DevicePartialEq;
use granum::prelude::*;
use granum::{Error, ErrorKind, OwnedView, Reduction, Result, View};

use crate::lengths::same_len;

/// A block has `1 << LEVEL_BITS` values, or as many blocks of the level below.
const LEVEL_BITS: u32 = 4;
const BLOCK: usize = 1 << LEVEL_BITS;

/// Where a level starts among the blocks of `len` values. The lowest is level 1.
#[device]
fn level_start(len: usize, level: u32) -> usize {
    (1..level).map(|lower| len >> (lower * LEVEL_BITS)).sum()
}

/// Stores the first of each run of equal elements at the start of `output`, and gives the number of runs.
pub fn unique_copy<T: Element + DevicePartialEq, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    output: &mut View<T, 1, S>,
) -> Result<usize> {
    for_each_start(space, "unique", input, output, kernel!(|_: usize, key: T| key))
}

/// Like [`unique_copy`], in place. The rest of `view` is left as it is.
pub fn unique<T: Element + DevicePartialEq, S: Space>(space: &S, view: &mut View<T, 1, S>) -> Result<usize> {
    unique_copy(space, &*view.try_clone()?, view)
}

/// Stores `f` of the index and the key at the start of each run.
fn for_each_start<K: Element + DevicePartialEq, T: Element, S: Space>(
    space: &S,
    label: &str,
    keys: &View<K, 1, S>,
    output: &mut View<T, 1, S>,
    f: Kernel<(usize, K), impl Function<(usize, K), Output = T>>,
) -> Result<usize> {
    // SAFETY: each index is below the length. A GPU would not start a load before the check of an earlier one.
    let keys = unsafe { keys.unchecked() };
    let kernel = kernel!(|i| {
        let key = keys[i];
        let before = if i > 0 { keys[i - 1] } else { key };
        if (i == 0) | (before != key) { Some(f.call((i, key))) } else { None }
    });
    space.parallel_compact(label, 0..keys.len(), output, kernel)
}

/// For each run of equal `keys`, stores its key in `run_keys` and the combination of its `values` in `totals`. Gives
/// the number of runs.
pub fn reduce_by_key<K: Element + DevicePartialEq, T: Element, R: Reduction<T, Partial = T>, S: Space>(
    space: &S,
    keys: &View<K, 1, S>,
    values: &View<T, 1, S>,
    run_keys: &mut View<K, 1, S>,
    totals: &mut View<T, 1, S>,
    reducer: R,
) -> Result<usize> {
    const LABEL: &str = "reduce_by_key";
    let len = same_len(LABEL, keys, values)?;
    // SAFETY: only the starts of the runs and the end of the last are read, which are stored below.
    let mut starts = unsafe { OwnedView::uninit(space, "starts of runs", [len + 1]) }?;
    let runs = for_each_start(space, LABEL, keys, &mut starts, kernel!(|i: usize, _: K| i))?;
    for (view, room) in [(run_keys.label(), run_keys.len()), (totals.label(), totals.len())] {
        if runs > room {
            let message = format_args!("{LABEL} finds {runs} runs, but view {view:?} has only {room} elements");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
    }
    starts.subview_mut(runs..runs + 1)?.fill(len)?;

    // Folds each run of up to `most` values from the largest blocks that fit, and gives the length of the longest run.
    let mut fold = |most: usize, blocks: &View<T, 1, S>| {
        let kernel = kernel!(|run| {
            let (start, end) = (starts[run], starts[run + 1]);
            if end - start <= most {
                let (key, mut at, mut total) = (keys[start], start, Reduction::identity(&reducer));
                while at < end {
                    let level =
                        if end - at < BLOCK { 0 } else { at.trailing_zeros().min((end - at).ilog2()) / LEVEL_BITS };
                    let shift = level * LEVEL_BITS;
                    let part = if level == 0 { values[at] } else { blocks[level_start(len, level) + (at >> shift)] };
                    (at, total) = (at + (1 << shift), Reduction::combine(&reducer, total, part));
                }
                (run_keys[run], totals[run]) = (key, total);
            }
            end - start
        });
        space.parallel_reduce(LABEL, 0..runs, Max, kernel)
    };
    if fold(BLOCK - 1, &values.subview(..0)?)? >= BLOCK {
        fold(len, &block_totals(space, values, reducer)?)?;
    }
    Ok(runs)
}

/// The totals of all whole blocks, level by level.
fn block_totals<T: Element, R: Reduction<T, Partial = T>, S: Space>(
    space: &S,
    values: &View<T, 1, S>,
    reducer: R,
) -> Result<OwnedView<T, 1, S>> {
    let mut blocks = View::<T, 1, S>::zeros(space, "totals of blocks", [values.len() / (BLOCK - 1)])?;
    for level in 1..=values.len().ilog2() / LEVEL_BITS {
        let (lower, mut totals) = blocks.split_at_mut(0, level_start(values.len(), level))?;
        let parts =
            if level == 1 { values.as_view() } else { lower.subview(level_start(values.len(), level - 1)..)? };
        let count = parts.len() / BLOCK;
        let kernel = kernel!(|block| {
            let parts: [T; BLOCK] = std::array::from_fn(|k| parts[BLOCK * block + k]);
            let add = |total: T, part: T| Reduction::combine(&reducer, total, part);
            totals[block] = parts.into_iter().fold(Reduction::identity(&reducer), add);
        });
        space.parallel_for("reduce_by_key", 0..count, kernel)?;
    }
    Ok(blocks)
}
