//! Sorts. Each call gets fresh keys, and the time to make them is taken off.

use anyhow::{Result, ensure};
use granum::algorithms::{argsort, bin_by_cell, sort, sort_by, sort_by_key};
use granum::prelude::*;
use rayon::prelude::*;

use super::streaming::check_all;
use crate::backend::Backend;
use crate::inputs::{key, scramble};
use crate::timing::{Micros, time_fresh, time_host_fresh};
use crate::workload::{Sizes, Workload};

pub(super) fn workloads() -> Vec<Workload> {
    const PAIRS: Sizes = Sizes { cpu: &[1 << 10, 1 << 16, 1 << 23], ..Sizes::VECTOR };
    const ODD: Sizes = Sizes { cpu: &[1_000_003], gpu: &[60_000_011], ..Sizes::VECTOR };
    let with_pair_sorts = |row: Workload| {
        row.peer("std", Backend::Serial, |n| peer(n, |key, i| (key as u32, i as u32), |pairs| pairs.sort_unstable()))
            .rayon(|n| peer(n, |key, i| (key as u32, i as u32), |pairs| pairs.par_sort_unstable()))
    };
    vec![
        Workload::new("sort_u32", Sizes::VECTOR, |space, n| keys_alone(space, n, |keys| sort(space, keys)))
            .peer("std", Backend::Serial, |n| peer(n, |key, _| key as u32, |keys| keys.sort_unstable()))
            .rayon(|n| peer(n, |key, _| key as u32, |keys| keys.par_sort_unstable())),
        Workload::new("sort_pairs_u64", PAIRS, pairs)
            .peer("std", Backend::Serial, |n| {
                peer(n, |key, i| (key, i), |pairs| pairs.sort_unstable_by_key(|pair| pair.0))
            })
            .rayon(|n| peer(n, |key, i| (key, i), |pairs| pairs.par_sort_unstable_by_key(|pair| pair.0))),
        Workload::new("sort_by", ODD, |space, n| {
            keys_alone(space, n, |keys| sort_by(space, keys, kernel!(|(a, b): (u32, u32)| a.cmp(&b))))
        })
        .peer("std", Backend::Serial, |n| peer(n, |key, _| key as u32, |keys| keys.sort()))
        .rayon(|n| peer(n, |key, _| key as u32, |keys| keys.par_sort())),
        with_pair_sorts(Workload::new("argsort", ODD, |space, n| {
            ordering(space, n, u32::MAX, |keys, order| argsort(space, keys, order))
        })),
        with_pair_sorts(Workload::new("bin_by_cell", ODD, |space, n| {
            let cells = n.div_ceil(20);
            let mut offsets = View::<u32, 1>::zeros(space, "offsets", [cells + 1])?;
            ordering(space, n, cells as u32, |keys, order| bin_by_cell(space, keys, order, &mut offsets))
        })),
    ]
}

fn keys_alone(space: &AnySpace, n: usize, sort: impl Fn(&mut View<u32, 1>) -> granum::Result<()>) -> Result<Micros> {
    let mut keys = View::<u32, 1>::zeros(space, "keys", [n])?;
    let (micros, round) = time_fresh(space, |round, sorts| {
        space.parallel_for("input", 0..n, kernel!(|i| keys[i] = key(round, i) as u32))?;
        if sorts { sort(&mut keys) } else { Ok(()) }
    })?;
    let survey = kernel!(|i: usize| {
        let change = scramble(keys[i] as u64).wrapping_sub(scramble(key(round, i) as u32 as u64));
        (i == 0 || keys[i - 1] <= keys[i], change)
    });
    let (ordered, change) = space.parallel_reduce("check", 0..n, (All, Sum), survey)?;
    ensure!(ordered && change == 0, "the keys are out of order, or are other keys");
    Ok(micros)
}

/// Times `arrange`, which finds the stable order of keys below `limit`.
fn ordering(
    space: &AnySpace,
    n: usize,
    limit: u32,
    mut arrange: impl FnMut(&View<u32, 1>, &mut View<u32, 1>) -> granum::Result<()>,
) -> Result<Micros> {
    let (mut keys, mut order) =
        (View::<u32, 1>::zeros(space, "keys", [n])?, View::<u32, 1>::zeros(space, "order", [n])?);
    let (micros, _) = time_fresh(space, |round, sorts| {
        space.parallel_for("input", 0..n, kernel!(|i| keys[i] = key(round, i) as u32 % limit))?;
        if sorts { arrange(&keys, &mut order) } else { Ok(()) }
    })?;
    let follows = kernel!(|i: usize| {
        let (earlier, later) = (order[i - 1] as usize, order[i] as usize);
        keys[earlier] < keys[later] || keys[earlier] == keys[later] && earlier < later
    });
    check_all(space, 1..n, follows)?;
    Ok(micros)
}

fn pairs(space: &AnySpace, n: usize) -> Result<Micros> {
    let (mut keys, mut values) =
        (View::<u64, 1>::zeros(space, "keys", [n])?, View::<u64, 1>::zeros(space, "values", [n])?);
    let (micros, round) = time_fresh(space, |round, sorts| {
        let fill = kernel!(|i: usize| {
            keys[i] = key(round, i);
            values[i] = i as u64;
        });
        space.parallel_for("input", 0..n, fill)?;
        if sorts { sort_by_key(space, &mut keys, &mut values) } else { Ok(()) }
    })?;
    // No two keys are equal.
    let check = kernel!(|i: usize| (i == 0 || keys[i - 1] < keys[i]) && keys[i] == key(round, values[i] as usize));
    ensure!(space.parallel_reduce("check", 0..n, All, check)?, "the keys are out of order, or have lost their values");
    Ok(micros)
}

fn peer<T: Ord>(n: usize, element: impl Fn(u64, usize) -> T, sort: fn(&mut [T])) -> Result<Micros> {
    let mut elements = Vec::new();
    let micros = time_host_fresh(|round, sorts| {
        elements.clear();
        elements.extend((0..n).map(|i| element(key(round, i), i)));
        if sorts {
            sort(&mut elements);
        }
    });
    ensure!(elements.is_sorted(), "the keys are out of order");
    Ok(micros)
}
