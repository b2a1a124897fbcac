//! The other algorithms, beside the speed of memory for the fewest bytes that they must move.

use std::fmt::Debug;

use anyhow::{Result, ensure};
use granum::algorithms::*;
use granum::prelude::*;
use rayon::prelude::*;

use super::streaming::{at_memory_speed, check_all};
use crate::inputs::key;
use crate::timing::{Micros, time, time_fresh, time_host, time_host_fresh};
use crate::workload::{Sizes, Workload};

const LARGE: Sizes = Sizes { rank: 1, cpu: &[20_000_002], gpu: &[60_000_010], limits: (16, usize::MAX) };
const SEARCHES: Sizes = Sizes { cpu: &[1_000_002], ..LARGE };

/// `x` holds 0, 0, 1, 1, 2, 2 and so on. `y` is a copy of it, and `z` has the indices.
struct Operands {
    x: OwnedView<u64, 1>,
    y: OwnedView<u64, 1>,
    z: OwnedView<usize, 1>,
}

/// A row: its name, its bytes for each element, its call, what that returns, and what then holds at each index.
macro_rules! rows {
    ($space:ident, $n:ident, $x:ident, $y:ident, $z:ident, $i:ident; $($name:literal $bytes:literal: $call:expr => $result:expr $(, $holds:expr)?;)*) => {
        vec![$(at_memory_speed::<$bytes, 1>($name, LARGE, |$space, $n| {
            #[allow(unused_variables, reason = "few rows use all")]
            run($space, $n, $result, |Operands { x: $x, y: $y, z: $z }| $call, |Operands { x: $x, y: $y, z: $z }| {
                $(check_all($space, 0..$n, kernel!(|$i: usize| $holds))?;)?
                Ok(())
            })
        })),*]
    };
}

pub(super) fn workloads() -> Vec<Workload> {
    let mut rows = rows! { space, n, x, y, z, i;
        "transform" 16: transform(space, x, y, kernel!(|v: u64| v + 1)) => (), y[i] == x[i] + 1;
        "reverse" 16: reverse(space, y) => (), y[i] == x[n - 1 - i];
        "rotate_left" 16: rotate_left(space, y, 7) => (), y[i] == x[(i + 7) % n];
        "adjacent_difference" 16: adjacent_difference(space, x, y) => (), y[i] == u64::from(i > 0 && i % 2 == 0);
        "gather" 24: gather(space, x, z, y) => (), y[i] == x[i];
        "transform_reduce" 8: transform_reduce(space, x, Max, kernel!(|v: u64| 2 * v)) => (n as u64 - 1) / 2 * 2;
        "count_if" 8: count_if(space, x, kernel!(|v: u64| v < 3)) => 6;
        "find" 8: find(space, x, (n as u64 - 1) / 2) => Some((n - 1) / 2 * 2);
        "all_of" 8: all_of(space, x, kernel!(|v: u64| v < u64::MAX)) => true;
        "max_element" 8: max_element(space, x) => Some(((n as u64 - 1) / 2, (n - 1) / 2 * 2));
        "equal" 16: equal(space, x, y) => true;
        "is_sorted" 8: is_sorted(space, x) => true;
        "unique_copy" 12: unique_copy(space, x, y) => n.div_ceil(2), 2 * i >= n || y[i] == i as u64;
        "remove_if" 16: remove_if(space, y, kernel!(|v: u64| v == 1)) => n - 2, i + 2 >= n || y[i] == x[if i < 2 { i } else { i + 2 }];
    };
    rows.push(
        at_memory_speed::<8, 1>("iota", LARGE, count_up)
            .serial(|n| peer_count(n, false))
            .rayon(|n| peer_count(n, true)),
    );
    rows.push(at_memory_speed::<24, 1>("scatter", LARGE, scatter_backwards));
    rows.push(
        at_memory_speed::<16, 1>("stable_partition", LARGE, split_halves)
            .serial(|n| peer_partition(n, |keys| keys.iter().partition(|key| *key % 2 == 0)))
            .rayon(|n| peer_partition(n, |keys| keys.par_iter().partition(|key| *key % 2 == 0))),
    );
    rows.push(at_memory_speed::<24, 1>("reduce_by_key", LARGE, sum_pairs).serial(peer_sums));
    rows.push(
        Workload::new("lower_bound", SEARCHES, search)
            .serial(|n| peer_search(n, false))
            .rayon(|n| peer_search(n, true)),
    );
    rows
}

impl Operands {
    fn new(space: &AnySpace, n: usize) -> Result<Self> {
        let (mut x, mut z) = (View::<u64, 1>::zeros(space, "x", [n])?, View::<usize, 1>::zeros(space, "z", [n])?);
        space.parallel_for("input", 0..n, kernel!(|i| x[i] = i as u64 / 2))?;
        iota(space, &mut z, 0)?;
        Ok(Self { y: x.try_clone()?, x, z })
    }
}

/// Checks a first call, and times later ones.
fn run<T: PartialEq + Debug>(
    space: &AnySpace,
    n: usize,
    expected: T,
    call: impl Fn(&mut Operands) -> granum::Result<T>,
    check: impl FnOnce(&Operands) -> Result<()>,
) -> Result<Micros> {
    let mut operands = Operands::new(space, n)?;
    let result = call(&mut operands)?;
    ensure!(result == expected, "the result is {result:?}, expected {expected:?}");
    check(&operands)?;
    time(space, || call(&mut operands).map(drop))
}

fn count_up(space: &AnySpace, n: usize) -> Result<Micros> {
    let check = |Operands { y, .. }: &Operands| check_all(space, 0..n, kernel!(|i| y[i] == i as u64 + 5));
    run(space, n, (), |Operands { y, .. }| iota(space, y, 5), check)
}

fn peer_count(n: usize, in_parallel: bool) -> Result<Micros> {
    let (mut y, set) = (vec![0; n], |(i, y): (usize, &mut u64)| *y = i as u64 + 5);
    let micros = time_host(|| {
        if in_parallel { y.par_iter_mut().enumerate().for_each(set) } else { y.iter_mut().enumerate().for_each(set) }
    });
    ensure!(y.into_iter().eq(5..n as u64 + 5), "a number is wrong");
    Ok(micros)
}

fn scatter_backwards(space: &AnySpace, n: usize) -> Result<Micros> {
    let places = UniqueIndices::new(&*Operands::new(space, n)?.z.reversed(0)?, n)?;
    let check = |Operands { x, y, .. }: &Operands| check_all(space, 0..n, kernel!(|i| y[i] == x[n - 1 - i]));
    run(space, n, (), |Operands { x, y, .. }| scatter(space, x, &places, y), check)
}

fn sum_pairs(space: &AnySpace, n: usize) -> Result<Micros> {
    let values = Operands::new(space, n)?.z;
    let check = |Operands { y, z, .. }: &Operands| {
        check_all(space, 0..n / 2, kernel!(|i| y[i] == i as u64 && z[i] == 4 * i + 1))
    };
    run(space, n, n.div_ceil(2), |Operands { x, y, z }| reduce_by_key(space, x, &values, y, z, Sum), check)
}

fn peer_sums(n: usize) -> Result<Micros> {
    let (keys, values) = (Vec::from_iter((0..n as u64).map(|i| i / 2)), Vec::from_iter(0..n));
    let (mut run_keys, mut totals) = (vec![0; n], vec![0; n]);
    let micros = time_host(|| {
        let mut rest = &values[..];
        for (run, (key, total)) in keys.chunk_by(u64::eq).zip(run_keys.iter_mut().zip(&mut totals)) {
            (*key, *total) = (run[0], rest.split_off(..run.len()).map_or(0, |part| part.iter().sum()));
        }
    });
    ensure!((0..n / 2).all(|i| run_keys[i] == i as u64 && totals[i] == 4 * i + 1), "a total is wrong");
    Ok(micros)
}

/// Moves a random half to the front. An element is its first position, doubled, plus 1 if it goes to the back.
fn split_halves(space: &AnySpace, n: usize) -> Result<Micros> {
    let (mut x, mut front) = (View::<u64, 1>::zeros(space, "x", [n])?, 0);
    let (micros, round) = time_fresh(space, |round, splits| {
        space.parallel_for("input", 0..n, kernel!(|i| x[i] = 2 * i as u64 + key(round, i) % 2))?;
        if splits {
            front = stable_partition(space, &mut x, kernel!(|value: u64| value % 2 == 0))?;
        }
        Ok(())
    })?;
    let is_placed = kernel!(|i: usize| {
        let side = u64::from(i >= front);
        x[i] % 2 == side && key(round, x[i] as usize / 2) % 2 == side && (i == 0 || i == front || x[i - 1] < x[i])
    });
    check_all(space, 0..n, is_placed).map(|()| micros)
}

fn peer_partition(n: usize, split: impl Fn(&[u64]) -> (Vec<u64>, Vec<u64>)) -> Result<Micros> {
    let mut x = vec![0; n];
    let micros = time_host_fresh(|round, splits| {
        x.iter_mut().enumerate().for_each(|(i, value)| *value = 2 * i as u64 + key(round, i) % 2);
        if splits {
            let (front, back) = split(&x);
            x[..front.len()].copy_from_slice(&front);
            x[front.len()..].copy_from_slice(&back);
        }
    });
    ensure!(x.is_sorted_by_key(|value| (value % 2, *value)), "an element is misplaced");
    Ok(micros)
}

fn search(space: &AnySpace, n: usize) -> Result<Micros> {
    let check = |Operands { z, .. }: &Operands| check_all(space, 0..n, kernel!(|i| z[i] == i / 2 * 2));
    run(space, n, (), |Operands { x, y, z }| lower_bound(space, x, y, z), check)
}

fn peer_search(n: usize, in_parallel: bool) -> Result<Micros> {
    let (x, mut z) = (Vec::from_iter((0..n as u64).map(|i| i / 2)), vec![0; n]);
    let values = x.clone();
    let find = |(z, value): (&mut usize, &u64)| *z = x.partition_point(|other| other < value);
    let micros = time_host(|| {
        if in_parallel {
            z.par_iter_mut().zip(&values).for_each(find)
        } else {
            z.iter_mut().zip(&values).for_each(find)
        }
    });
    ensure!(z.iter().enumerate().all(|(i, &found)| found == i / 2 * 2), "a position is wrong");
    Ok(micros)
}
