//! Streaming loops and reductions over vectors.

use anyhow::{Result, ensure};
use granum::prelude::*;

use crate::baselines::{parallel, serial};
use crate::check::{Probes, check_sum, rounding};
use crate::inputs::{Float, host_vector, noise, vector};
use crate::timing::{Micros, time, time_host, time_queued};
use crate::workload::{Sizes, Workload};

const TRIAD_SCALE: f64 = 0.4;

/// A minimum and its index.
type Located = Option<(f64, usize)>;

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        triad_workload::<f64>("triad_f64"),
        triad_workload::<f32>("triad_f32"),
        Workload::new("dot_f64", Sizes::VECTOR, dot)
            .serial(|n| peer_dot(n, serial::dot))
            .rayon(|n| peer_dot(n, parallel::dot)),
        sum_workload::<f32, 1>("sum_f32", Sizes::VECTOR),
        Workload::new("minloc_f64", Sizes::VECTOR, minloc)
            .serial(|n| peer_minloc(n, serial::minloc))
            .rayon(|n| peer_minloc(n, parallel::minloc)),
    ]
}

fn triad_workload<T: Float>(name: &'static str) -> Workload {
    Workload::new(name, Sizes::VECTOR, triad::<T>)
        .serial(|n| peer_triad::<T>(n, serial::triad))
        .rayon(|n| peer_triad::<T>(n, parallel::triad))
}

fn triad<T: Float>(space: &AnySpace, n: usize) -> Result<Micros> {
    let (b, c, scale) = (vector::<T>(space, 0, n)?, vector::<T>(space, 1, n)?, T::of(TRIAD_SCALE));
    let mut a = View::<T, 1>::zeros(space, "a", [n])?;
    let micros = time(space, || space.parallel_for("triad", 0..n, kernel!(|i| a[i] = b[i] + scale * c[i])))?;
    check_triad::<T>(&Probes::of_vector(space, &a)?)?;
    Ok(micros)
}

fn peer_triad<T: Float>(n: usize, triad: fn(&mut [T], &[T], &[T], T)) -> Result<Micros> {
    let (mut a, b, c) = (vec![T::of(0.0); n], host_vector(0, n), host_vector(1, n));
    let micros = time_host(|| triad(&mut a, &b, &c, T::of(TRIAD_SCALE)));
    check_triad::<T>(&Probes::of_slice(&a))?;
    Ok(micros)
}

fn check_triad<T: Float>(a: &Probes) -> Result<()> {
    a.check(rounding::<T>(), |i| noise(0, i) + TRIAD_SCALE * noise(1, i))
}

fn dot(space: &AnySpace, n: usize) -> Result<Micros> {
    let (b, c) = (vector::<f64>(space, 0, n)?, vector::<f64>(space, 1, n)?);
    let mut total = 0.0;
    let micros = time(space, || {
        total = space.parallel_reduce("dot", 0..n, Sum, kernel!(|i| b[i] * c[i]))?;
        Ok(())
    })?;
    check_dot(total, n)?;
    Ok(micros)
}

fn peer_dot(n: usize, dot: fn(&[f64], &[f64]) -> f64) -> Result<Micros> {
    let (b, c, mut total) = (host_vector(0, n), host_vector(1, n), 0.0);
    let micros = time_host(|| total = dot(&b, &c));
    check_dot(total, n)?;
    Ok(micros)
}

fn check_dot(total: f64, n: usize) -> Result<()> {
    check_sum(total, n, |i| noise(0, i) * noise(1, i))
}

/// The sum of a vector, with at least `BATCH` sums in each of Granum's samples.
pub(super) fn sum_workload<T: Float, const BATCH: usize>(name: &'static str, sizes: Sizes) -> Workload {
    Workload::new(name, sizes, |space, n| sum::<T>(space, n, BATCH))
        .serial(|n| peer_sum::<T>(n, serial::sum))
        .rayon(|n| peer_sum::<T>(n, parallel::sum))
}

fn sum<T: Float>(space: &AnySpace, n: usize, batch: usize) -> Result<Micros> {
    let x = vector::<T>(space, 0, n)?;
    let mut total = T::of(0.0);
    let micros = time_queued(space, batch, || {
        total = space.parallel_reduce("sum", 0..n, Sum, kernel!(|i| x[i]))?;
        Ok(())
    })?;
    check_total(total, n)?;
    Ok(micros)
}

fn peer_sum<T: Float>(n: usize, sum: fn(&[T]) -> T) -> Result<Micros> {
    let (x, mut total) = (host_vector(0, n), T::of(0.0));
    let micros = time_host(|| total = sum(&x));
    check_total(total, n)?;
    Ok(micros)
}

fn check_total<T: Float>(total: T, n: usize) -> Result<()> {
    check_sum(total, n, |i| T::of(noise(0, i)).into())
}

fn minloc(space: &AnySpace, n: usize) -> Result<Micros> {
    let x = vector::<f64>(space, 0, n)?;
    let mut least = None;
    let micros = time(space, || {
        least = space.parallel_reduce("minloc", 0..n, MinLoc, kernel!(|i| x[i]))?;
        Ok(())
    })?;
    check_minloc(least, n)?;
    Ok(micros)
}

fn peer_minloc(n: usize, minloc: fn(&[f64]) -> Located) -> Result<Micros> {
    let (x, mut least) = (host_vector(0, n), None);
    let micros = time_host(|| least = minloc(&x));
    check_minloc(least, n)?;
    Ok(micros)
}

fn check_minloc(least: Located, n: usize) -> Result<()> {
    use rayon::prelude::*;

    let expected = (0..n).into_par_iter().map(|i| (noise(0, i), i)).reduce_with(|a, b| if b < a { b } else { a });
    ensure!(least == expected, "the minimum and its index are {least:?}, expected {expected:?}");
    Ok(())
}
