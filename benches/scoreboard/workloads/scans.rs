//! Scans and compaction. The inputs are the differences of a random sequence, so each prefix sum is known.

use anyhow::{Result, ensure};
use granum::algorithms::copy_if;
use granum::prelude::*;
use rayon::prelude::*;

use crate::backend::Backend;
use crate::baselines::scans::{parallel_scan, serial_odd, serial_scan};
use crate::baselines::{parallel, serial};
use crate::check::Probes;
use crate::inputs::{noise, scramble};
use crate::timing::{Micros, time, time_host};
use crate::workload::{Sizes, Workload};

#[device]
trait Level: Number + Into<f64> {
    /// The difference of two elements of the random sequence, which is exact.
    fn rise(from: usize, to: usize) -> Self;
}

#[device]
impl Level for u32 {
    fn rise(from: usize, to: usize) -> u32 {
        scramble(to as u64 + 1).wrapping_sub(scramble(from as u64 + 1)) as u32
    }
}

#[device]
impl Level for f64 {
    fn rise(from: usize, to: usize) -> f64 {
        noise(0, to) - noise(0, from)
    }
}

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        scan_workload::<u32>("scan_u32"),
        scan_workload::<f64>("scan_f64"),
        Workload::new("copy_if_u32", Sizes::VECTOR, odd)
            .serial(peer_odd)
            .peer("plain-copy", Backend::Serial, |n| plain_copy(n, serial::copy))
            .peer("plain-copy", Backend::Rayon, |n| plain_copy(n, parallel::copy)),
    ]
}

fn scan_workload<T: Level>(name: &'static str) -> Workload {
    Workload::new(name, Sizes::VECTOR, scan::<T>)
        .serial(|n| peer_scan(n, |y, x| serial_scan(y, x, T::ZERO, T::plus)))
        .rayon(|n| peer_scan(n, |y, x| parallel_scan(y, x, T::ZERO, T::plus)))
}

fn input_and_output<T: Level>(space: &AnySpace, n: usize) -> Result<(OwnedView<T, 1>, OwnedView<T, 1>)> {
    let mut x = View::<T, 1>::zeros(space, "input", [n])?;
    space.parallel_for("input", 0..n, kernel!(|i| x[i] = T::rise(i, i + 1)))?;
    Ok((x, View::<T, 1>::zeros(space, "output", [n])?))
}

fn on_host<T: Level>(n: usize) -> (Vec<T>, Vec<T>) {
    ((0..n).into_par_iter().map(|i| T::rise(i, i + 1)).collect(), vec![T::ZERO; n])
}

fn scan<T: Level>(space: &AnySpace, n: usize) -> Result<Micros> {
    let (x, mut y) = input_and_output::<T>(space, n)?;
    let micros =
        time(space, || space.parallel_scan("scan", 0..n, Sum, Scan::Inclusive, &mut y, kernel!(|i| x[i])).map(drop))?;
    check_scan::<T>(&Probes::of_vector(space, &y)?)?;
    Ok(micros)
}

fn peer_scan<T: Level>(n: usize, scan: fn(&mut [T], &[T])) -> Result<Micros> {
    let (x, mut y) = on_host(n);
    let micros = time_host(|| scan(&mut y, &x));
    check_scan::<T>(&Probes::of_slice(&y))?;
    Ok(micros)
}

fn check_scan<T: Level>(sums: &Probes) -> Result<()> {
    sums.check(1e-9, |i| T::rise(0, i + 1).into())
}

fn odd(space: &AnySpace, n: usize) -> Result<Micros> {
    let ((x, mut y), mut count) = (input_and_output::<u32>(space, n)?, 0);
    let micros = time(space, || copy_if(space, &x, &mut y, kernel!(|x| x & 1 == 1)).map(|kept| count = kept))?;
    check_odd(&Probes::of_vector(space, &*y.subview(..count)?)?, count, n)?;
    Ok(micros)
}

fn peer_odd(n: usize) -> Result<Micros> {
    let ((x, mut y), mut count) = (on_host(n), 0);
    let micros = time_host(|| count = serial_odd(&mut y, &x));
    check_odd(&Probes::of_slice(&y[..count]), count, n)?;
    Ok(micros)
}

fn check_odd(kept: &Probes, count: usize, n: usize) -> Result<()> {
    let expected: Vec<u32> = (0..n).into_par_iter().map(|i| u32::rise(i, i + 1)).filter(|x| x & 1 == 1).collect();
    ensure!(count == expected.len(), "the count is {count}, expected {}", expected.len());
    kept.check(0.0, |k| expected[k].into())
}

/// Copies the whole input.
fn plain_copy(n: usize, copy: fn(&mut [u32], &[u32])) -> Result<Micros> {
    let (x, mut y) = on_host(n);
    let micros = time_host(|| copy(&mut y, &x));
    ensure!(x == y, "the copy differs");
    Ok(micros)
}
