//! Workloads that arithmetic limits: a few long iterations, and all-pairs gravity.

use anyhow::Result;
use granum::prelude::*;

use crate::backend::Backend;
use crate::baselines::{Bodies, parallel, serial};
use crate::check::Probes;
use crate::inputs::{host_vector, noise, scramble, vector};
use crate::timing::{Micros, time, time_host};
use crate::workload::{GranumRun, Sizes, Workload};

/// The work grows with the square of the size, so a `--size` that is meant for vectors is capped.
const BODIES: Sizes = Sizes { rank: 1, cpu: &[1 << 12], gpu: &[1 << 16], limits: (1, 1 << 17) };
const SOFTENING: f32 = 0.01;
/// The bodies that a team sums the pull on, and those that it keeps in scratch at a time.
const TEAM: usize = 32;
const TILE: usize = 1024;

/// A peer that sets each element to a function of its index.
type Tabulate = fn(&mut [u32], fn(usize) -> u32);

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("heavy_64", Sizes::fixed(&[64]).cpu_only(), heavy)
            .serial(|n| peer_heavy(n, serial::tabulate))
            .rayon(|n| peer_heavy(n, parallel::tabulate))
            .peer("perfect-scaling", Backend::Rayon, perfectly_scaled_heavy),
        nbody_workload("nbody_f32", |space, n| nbody(space, n, Rounding::Fused)),
        nbody_workload("nbody_f32_exact", |space, n| nbody(space, n, Rounding::Exact)),
    ]
}

/// About a millisecond of dependent integer operations.
#[device]
fn heavy_work(i: usize) -> u32 {
    let mut word = i as u64 + 1;
    for _round in 0..250_000 {
        word = scramble(word);
    }
    word as u32
}

fn heavy(space: &AnySpace, n: usize) -> Result<Micros> {
    let mut words = View::<u32, 1>::zeros(space, "words", [n])?;
    let micros = time(space, || space.parallel_for("heavy", 0..n, kernel!(|i| words[i] = heavy_work(i))))?;
    check_heavy(&words.to_vec()?)?;
    Ok(micros)
}

fn peer_heavy(n: usize, tabulate: Tabulate) -> Result<Micros> {
    let mut words = vec![0; n];
    let micros = time_host(|| tabulate(&mut words, heavy_work));
    check_heavy(&words)?;
    Ok(micros)
}

/// One core's time over the number of threads. This over Granum's time is the parallel efficiency.
fn perfectly_scaled_heavy(n: usize) -> Result<Micros> {
    Ok(peer_heavy(n, serial::tabulate)? / rayon::current_num_threads() as f64)
}

fn check_heavy(words: &[u32]) -> Result<()> {
    Probes::of_slice(words).check(0.0, |i| heavy_work(i).into())
}

/// Whether the GPU may fuse multiply-adds. The peers of both are the same.
#[derive(Clone, Copy)]
enum Rounding {
    Exact,
    Fused,
}

fn nbody_workload(name: &'static str, granum: GranumRun) -> Workload {
    Workload::new(name, BODIES, granum)
        .serial(|n| peer_nbody(n, serial::nbody))
        .rayon(|n| peer_nbody(n, parallel::nbody))
}

/// The masses of `n` bodies, which add up to about 1. Coordinate `k` of the bodies is stream `k`.
fn masses(n: usize) -> Vec<f32> {
    (0..n).map(|i| ((1.0 + 0.5 * noise(3, i)) / n as f64) as f32).collect()
}

fn nbody(space: &AnySpace, n: usize, rounding: Rounding) -> Result<Micros> {
    let (x, y, z) = (vector::<f32>(space, 0, n)?, vector::<f32>(space, 1, n)?, vector::<f32>(space, 2, n)?);
    let mass = View::from_slice(space, "mass", &masses(n))?;
    let mut acceleration = View::<[f32; 3], 1>::zeros(space, "acceleration", [n])?;
    let micros = time(space, || {
        let tile = scratch::<f32, 2, _, _>(space, "tile", Fixed::<4, TILE>)?.preferred();
        let gravity = kernel!(own = acceleration.chunks(TEAM), tile = tile, |team| for first in (0..n).step_by(TILE) {
            lane_for(0..TILE, tile.columns(), |j, body| {
                let j = first + j;
                [body[0], body[1], body[2], body[3]] = if j < n { [x[j], y[j], z[j], mass[j]] } else { [0.0; 4] };
            });
            thread_for(0..own.len(), own.elements(), |i, total| {
                let (xi, yi, zi) = (x[TEAM * team + i], y[TEAM * team + i], z[TEAM * team + i]);
                let sum = lane_reduce(0..TILE, Sum, |j| {
                    let [xj, yj, zj, mass] = [tile[[0, j]], tile[[1, j]], tile[[2, j]], tile[[3, j]]];
                    let (dx, dy, dz) = (xj - xi, yj - yi, zj - zi);
                    let square: f32 = SOFTENING + dx * dx + dy * dy + dz * dz;
                    let pull = mass / (square * square.sqrt());
                    [pull * dx, pull * dy, pull * dz]
                });
                *total = if first == 0 { sum } else { total.plus(sum) };
            });
        });
        let teams = League::new(0..n.div_ceil(TEAM)).vector_length(8);
        match rounding {
            Rounding::Exact => space.parallel_for("nbody", teams, gravity),
            Rounding::Fused => space.parallel_for("nbody", teams, gravity.fused()),
        }
    })?;
    check_nbody(&Probes::of_slice(acceleration.to_vec()?.as_flattened()), n)?;
    Ok(micros)
}

fn peer_nbody(n: usize, nbody: fn(&mut [[f32; 3]], &Bodies)) -> Result<Micros> {
    let position = [0, 1, 2].map(|stream| host_vector(stream, n));
    let bodies = Bodies { position, mass: masses(n), softening: SOFTENING };
    let mut acceleration = vec![[0.0; 3]; n];
    let micros = time_host(|| nbody(&mut acceleration, &bodies));
    check_nbody(&Probes::of_slice(acceleration.as_flattened()), n)?;
    Ok(micros)
}

/// Checks `n` rows of three components against sums in double precision.
fn check_nbody(acceleration: &Probes, n: usize) -> Result<()> {
    let masses = masses(n);
    acceleration.thinned(48).check(1e-4, |position| {
        let (i, axis) = (position / 3, position % 3);
        let pull = |(j, &mass): (usize, &f32)| {
            let offset = [0, 1, 2].map(|stream| noise(stream, j) - noise(stream, i));
            let square = f64::from(SOFTENING) + offset.iter().map(|d| d * d).sum::<f64>();
            offset[axis] * f64::from(mass) / (square * square.sqrt())
        };
        masses.iter().enumerate().map(pull).sum()
    })
}
