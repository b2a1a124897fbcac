//! Algorithms on runs of equal neighbours.

use std::ops::Range;

use granum::backend::Backend;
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
    for_each_start(space, "unique", 0..input.len(), input, output, kernel!(|_: usize, key: T| key))
}

/// Like [`unique_copy`], in place. The rest of `view` is left as it is.
pub fn unique<T: Element + DevicePartialEq, S: Space>(space: &S, view: &mut View<T, 1, S>) -> Result<usize> {
    unique_copy(space, &*view.try_clone()?, view)
}

/// Stores `f` of the index and the key at the start of each run within a range of the keys.
fn for_each_start<K: Element + DevicePartialEq, T: Element, S: Space>(
    space: &S,
    label: &str,
    range: Range<usize>,
    keys: &View<K, 1, S>,
    output: &mut View<T, 1, S>,
    f: Kernel<(usize, K), impl Function<(usize, K), Output = T>>,
) -> Result<usize> {
    assert!(range.end <= keys.len(), "the range lies within the keys");
    // SAFETY: each index is below the length. A GPU would not start a load before the check of an earlier one.
    let keys = unsafe { keys.unchecked() };
    let kernel = kernel!(|i| {
        let key = keys[i];
        let before = if i > 0 { keys[i - 1] } else { key };
        if (i == 0) | (before != key) { Some(f.call((i, key))) } else { None }
    });
    space.parallel_compact(label, range, output, kernel)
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
    let outputs = [(run_keys.label(), run_keys.len()), (totals.label(), totals.len())]
        .map(|(view, room)| (view.to_owned(), room));
    let admit = |runs: usize| match outputs.iter().find(|(_, room)| runs > *room) {
        Some((view, room)) => {
            let message = format_args!("{LABEL} finds {runs} runs, but view {view:?} has only {room} elements");
            Err(Error::new(ErrorKind::Invalid, message))
        }
        None => Ok(()),
    };
    // The keys of a slab are read twice, which a host does from its caches.
    let slab =
        if let Backend::Host(executor) = space.backend() { executor.threads().min(1 << 16) << 15 } else { 1 << 31 };
    if len > slab && admit(len).is_err() {
        admit(1 + space.parallel_reduce(LABEL, 1..len, Sum, kernel!(|i| (keys[i - 1] != keys[i]) as usize))?)?;
    }
    // SAFETY: only those are read that a slab has stored.
    let mut ends = unsafe { OwnedView::<u32, 1, S>::uninit(space, "ends of runs", [len.min(slab)]) }?;
    let (mut done, mut open, mut blocks) = (0, 0, None);
    for base in (0..len).step_by(slab) {
        let (range, offset) = (base.max(1)..len.min(base + slab), kernel!(|i: usize, _: K| (i - base) as u32));
        let found = for_each_start(space, LABEL, range, keys, &mut ends, offset)?;
        let runs = done..done + found + usize::from(base + slab >= len);
        admit(runs.end)?;
        let (mut run_keys, mut totals) = (run_keys.subview_mut(runs.clone())?, totals.subview_mut(runs.clone())?);
        // SAFETY: the ends ascend within the keys. A GPU would not start a load before the check of an earlier one.
        let (ends, keys, items) = unsafe { (ends.unchecked(), keys.unchecked(), values.unchecked()) };
        let span = kernel!(|run: usize| {
            let start = if run > 0 { base + ends[run - 1] as usize } else { open };
            (start, if run < found { base + ends[run] as usize } else { len })
        });
        let survey = kernel!(|run| {
            let (start, end) = span.call(run);
            (end - start, end)
        });
        let (longest, closed) = space.parallel_reduce(LABEL, 0..runs.len(), (Max, Max), survey)?;
        if longest < BLOCK {
            let fold = kernel!(|run| {
                let (start, end) = span.call(run);
                let (key, mut total) = (keys[start], Reduction::identity(&reducer));
                for k in 0..BLOCK {
                    total = Reduction::combine(&reducer, total, items[start + k]);
                    if start + k + 1 == end {
                        break;
                    }
                }
                (run_keys[run], totals[run]) = (key, total);
            });
            space.parallel_for(LABEL, 0..runs.len(), fold)?;
        } else {
            let blocks = match &blocks {
                Some(blocks) => blocks,
                None => blocks.insert(block_totals(space, values, reducer)?),
            };
            // Each part is the largest block that fits.
            let fold = kernel!(|run| {
                let ((mut at, end), mut total) = (span.call(run), Reduction::identity(&reducer));
                run_keys[run] = keys[at];
                while at < end {
                    let level = at.trailing_zeros().min((end - at).ilog2()) / LEVEL_BITS;
                    let shift = level * LEVEL_BITS;
                    let part = if level == 0 { items[at] } else { blocks[level_start(len, level) + (at >> shift)] };
                    (at, total) = (at + (1 << shift), Reduction::combine(&reducer, total, part));
                }
                totals[run] = total;
            });
            space.parallel_for(LABEL, 0..runs.len(), fold)?;
        }
        (done, open) = (runs.end, open.max(closed));
    }
    Ok(done)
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
