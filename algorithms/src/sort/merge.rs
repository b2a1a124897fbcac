//! A stable merge sort in the kernel language.
//!
//! Each iteration fills one chunk of the output. Every loop is bounded by positions alone, so a comparison that is no
//! order spoils the result and nothing else.

use std::cmp::Ordering;

use granum::backend::Backend;
use granum::prelude::*;
use granum::{Result, View};

use super::scratch_for;

/// The length of the runs that insertion makes, and of a device's chunks.
const RUN: usize = 8;
/// The longest chunk on a host, where a thread's search for its inputs is to be rare.
const HOST_CHUNK: usize = 1 << 12;

/// Sorts keys, and as many values along with them.
pub(super) fn sort<K: Element, V: Element, S: Space>(
    space: &S,
    label: &str,
    keys: &mut View<K, 1, S>,
    values: &mut View<V, 1, S>,
    compare: &Kernel<(K, K), impl Function<(K, K), Output = Ordering>>,
) -> Result<()> {
    let len = keys.len();
    if len <= RUN {
        return sort_runs(space, label, keys, values, compare);
    }
    let mut spare_keys = scratch_for::<K, _, _>(space, label, keys)?;
    let mut spare_values = scratch_for::<V, _, _>(space, label, values)?;
    sort_runs(space, label, keys, values, compare)?;
    let (mut from, mut to) = ((keys, values), (&mut *spare_keys, &mut *spare_values));
    let longest = if let Backend::Host(_) = space.backend() { HOST_CHUNK } else { RUN };
    let rounds = len.div_ceil(RUN).next_power_of_two().ilog2();
    for width in (0..rounds).map(|round| RUN << round) {
        let (size, (keys, values)) = (longest.min(2 * width), (&*from.0, &*from.1));
        let merge = kernel!(to_keys = to.0.chunks(size), to_values = to.1.chunks(size), |chunk: usize| {
            let position = chunk * size;
            let first = position & !(2 * width - 1);
            let (middle, end) = ((first + width).min(len), (first + 2 * width).min(len));
            // The earlier chunks of this pair of runs take all before `left` and `right`.
            let sum = position + middle;
            let (mut left, mut beyond) = (first.max(sum.saturating_sub(end)), middle.min(position));
            while left < beyond {
                let probe = left + (beyond - left) / 2;
                if compare.call((keys[sum - probe - 1], keys[probe])).is_lt() {
                    beyond = probe;
                } else {
                    left = probe + 1;
                }
            }
            let (mut right, mut k) = (sum - left, 0);
            while k < to_keys.len() && left < middle && right < end {
                let (early, late) = (keys[left], keys[right]);
                let overtakes = compare.call((late, early)).is_lt();
                to_keys[k] = std::hint::select_unpredictable(overtakes, late, early);
                to_values[k] = values[std::hint::select_unpredictable(overtakes, right, left)];
                (left, right, k) = (left + !overtakes as usize, right + overtakes as usize, k + 1);
            }
            let rest = if left < middle { left } else { right };
            for taken in rest..rest + to_keys.len() - k {
                (to_keys[k], to_values[k]) = (keys[taken], values[taken]);
                k += 1;
            }
        });
        space.parallel_for(label, 0..len.div_ceil(size), merge)?;
        std::mem::swap(&mut from, &mut to);
    }
    if rounds % 2 == 1 {
        deep_copy(to.0, from.0)?;
        deep_copy(to.1, from.1)?;
    }
    Ok(())
}

fn sort_runs<K: Element, V: Element, S: Space>(
    space: &S,
    label: &str,
    keys: &mut View<K, 1, S>,
    values: &mut View<V, 1, S>,
    compare: &Kernel<(K, K), impl Function<(K, K), Output = Ordering>>,
) -> Result<()> {
    let runs = keys.len().div_ceil(RUN);
    let insert = kernel!(run = keys.chunks(RUN), along = values.chunks(RUN), |_| {
        for next in 1..run.len() {
            let (key, value, mut hole) = (run[next], along[next], next);
            while hole > 0 && compare.call((key, run[hole - 1])).is_lt() {
                run[hole] = run[hole - 1];
                along[hole] = along[hole - 1];
                hole -= 1;
            }
            run[hole] = key;
            along[hole] = value;
        }
    });
    space.parallel_for(label, 0..runs, insert)
}
