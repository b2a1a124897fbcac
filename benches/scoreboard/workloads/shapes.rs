//! Plain element-wise kernels on awkward shapes, layouts and elements. Their peer is the speed of memory.

use anyhow::{Result, ensure};
use granum::prelude::*;
use rayon::prelude::*;

use super::streaming::{at_memory_speed, check_all};
use crate::inputs::{noise, scramble, vector};
use crate::timing::{Micros, time, time_host};
use crate::workload::{Sizes, Workload};

const fn sizes(cpu: &'static [usize], gpu: &'static [usize]) -> Sizes {
    Sizes { rank: 1, cpu, gpu, limits: (4096, usize::MAX) }
}

const ODD: Sizes = sizes(&[1_000_003, 20_000_003], &[1_000_003, 60_000_011]);
const THIN: Sizes = sizes(&[600_000, 21_000_000], &[600_000, 60_000_000]);
const CUBES: Sizes = Sizes { rank: 3, cpu: &[37, 271], gpu: &[37, 397], limits: (3, usize::MAX) };
const LARGE: Sizes = sizes(&[20_000_003], &[60_000_011]);
/// The elements of a row that one iteration takes.
const ROW: usize = 19;

pub(super) fn workloads() -> Vec<Workload> {
    let ranked = |rank, cpu, gpu| Sizes { rank, cpu, gpu, limits: (1, usize::MAX) };
    vec![
        at_memory_speed::<24, 1>("add_odd", ODD, |space, n| add(space, [n], Layout::RowMajor)),
        at_memory_speed::<24, 1>("add_wide", THIN, |space, n| add(space, [3, n / 3], Layout::RowMajor)),
        at_memory_speed::<24, 1>("add_tall", THIN, |space, n| add(space, [n / 3, 3], Layout::RowMajor)),
        at_memory_speed::<24, 3>("add_cube", CUBES, |space, n| add(space, [n; 3], Layout::RowMajor)),
        at_memory_speed::<24, 4>("add_rank4", ranked(4, &[67], &[89]), |space, n| add(space, [n; 4], Layout::RowMajor)),
        at_memory_speed::<24, 5>("add_rank5", ranked(5, &[29], &[37]), |space, n| add(space, [n; 5], Layout::RowMajor)),
        at_memory_speed::<24, 6>("add_rank6", ranked(6, &[17], &[19]), |space, n| add(space, [n; 6], Layout::RowMajor)),
        at_memory_speed::<24, 3>("add_column_major", CUBES, |space, n| add(space, [n; 3], Layout::ColumnMajor)),
        at_memory_speed::<16, 3>("stencil_column_major", CUBES, stencil_in_columns)
            .serial(|n| peer_stencil(n, false))
            .rayon(|n| peer_stencil(n, true)),
        at_memory_speed::<8, 3>("sum_column_major", CUBES, sum_in_columns),
        at_memory_speed::<24, 1>("add_unaligned", ODD, |space, n| add_parts(space, n, 1)),
        // Every other element still moves whole cache lines.
        at_memory_speed::<56, 1>("add_strided", LARGE, |space, n| add_parts(space, n, 2)),
        at_memory_speed::<3, 1>("add_u8", sizes(&[1_000_003, 160_000_003], &[480_000_011]), add_bytes),
        at_memory_speed::<96, 1>("push_struct", sizes(&[5_000_003], &[15_000_011]), push),
        at_memory_speed::<16, 1>("rows_row_major", LARGE, |space, n| running_sums(space, n, Layout::RowMajor)),
        at_memory_speed::<16, 1>("rows_preferred", LARGE, |space, n| running_sums(space, n, Layout::Preferred)),
        at_memory_speed::<20, 1>("gather_nearby", LARGE, gather),
    ]
}

/// The sum of an index's coordinates, each weighted differently.
#[device]
fn weighted<const R: usize>(index: [usize; R]) -> f64 {
    index.into_iter().fold(0, |sum, coordinate| 3 * sum + coordinate) as f64
}

fn add<const R: usize>(space: &AnySpace, extents: [usize; R], layout: Layout) -> Result<Micros> {
    let (view, all) =
        (|| View::<f64, R>::with_layout(space, "operand", extents, layout), || extents.map(|extent| 0..extent));
    let (mut a, mut b, mut c) = (view()?, view()?, view()?);
    space.parallel_for(
        "input",
        all(),
        kernel!(|index: [usize; R]| {
            b[index] = weighted(index);
            c[index] = 0.5;
        }),
    )?;
    let micros =
        time(space, || space.parallel_for("add", all(), kernel!(|index: [usize; R]| a[index] = b[index] + c[index])))?;
    check_all(space, all(), kernel!(|index: [usize; R]| a[index] == weighted(index) + 0.5))?;
    Ok(micros)
}

fn weights_in_columns(space: &AnySpace, n: usize) -> Result<OwnedView<f64, 3>> {
    let mut u = View::<f64, 3>::with_layout(space, "u", [n; 3], Layout::ColumnMajor)?;
    space.parallel_for("input", [0..n, 0..n, 0..n], kernel!(|index: [usize; 3]| u[index] = weighted(index)))?;
    Ok(u)
}

fn stencil_in_columns(space: &AnySpace, n: usize) -> Result<Micros> {
    let (u, mut v, inside) =
        (weights_in_columns(space, n)?, weights_in_columns(space, n)?, || [1..n - 1, 1..n - 1, 0..n]);
    let micros = time(space, || {
        let step = kernel!(
            |[i, j, k]| v[[i, j, k]] = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]]
        );
        space.parallel_for("stencil", inside(), step)
    })?;
    check_all(space, inside(), kernel!(|index: [usize; 3]| v[index] == 4.0 * weighted(index)))?;
    Ok(micros)
}

fn peer_stencil(n: usize, in_parallel: bool) -> Result<Micros> {
    let (u, mut v) =
        (Vec::from_iter((0..n * n * n).map(|at| weighted([at % n, at / n % n, at / n / n]))), vec![0.0; n * n * n]);
    let plane = |(v, u): (&mut [f64], &[f64])| {
        for first in (1..n - 1).map(|j| j * n + 1) {
            let [west, east, south, north] = [first - 1, first + 1, first - n, first + n].map(|at| &u[at..at + n - 2]);
            v[first..first + n - 2]
                .iter_mut()
                .enumerate()
                .for_each(|(i, v)| *v = west[i] + east[i] + south[i] + north[i]);
        }
    };
    let micros = time_host(|| match in_parallel {
        true => v.par_chunks_mut(n * n).zip(u.par_chunks(n * n)).for_each(plane),
        false => v.chunks_mut(n * n).zip(u.chunks(n * n)).for_each(plane),
    });
    ensure!(v[n + 1] == 4.0 * u[n + 1], "a cell is wrong");
    Ok(micros)
}

fn sum_in_columns(space: &AnySpace, n: usize) -> Result<Micros> {
    let (u, mut total) = (weights_in_columns(space, n)?, 0.0);
    let micros = time(space, || {
        total = space.parallel_reduce("sum", [0..n, 0..n, 0..n], Sum, kernel!(|index: [usize; 3]| u[index]))?;
        Ok(())
    })?;
    ensure!(total == (n * n * n) as f64 * weighted([n - 1; 3]) / 2.0, "the sum is {total}");
    Ok(micros)
}

/// Adds subviews that start at different odd places.
fn add_parts(space: &AnySpace, n: usize, stride: usize) -> Result<Micros> {
    let (len, part) = (stride * n + 8, |first: usize| step(first..first + stride * n, stride));
    let (mut a, b, c) = (vector::<f64>(space, 2, len)?, vector::<f64>(space, 0, len)?, vector::<f64>(space, 1, len)?);
    let (mut a, b, c) = (a.subview_mut(part(1))?, b.subview(part(3))?, c.subview(part(7))?);
    let micros = time(space, || space.parallel_for("add", 0..n, kernel!(|i| a[i] = b[i] + c[i])))?;
    check_all(space, 0..n, kernel!(|i| a[i] == noise(0, 3 + stride * i) + noise(1, 7 + stride * i)))?;
    Ok(micros)
}

fn add_bytes(space: &AnySpace, n: usize) -> Result<Micros> {
    let view = || View::<u8, 1>::zeros(space, "bytes", [n]);
    let (mut a, mut b, mut c) = (view()?, view()?, view()?);
    space.parallel_for(
        "input",
        0..n,
        kernel!(|i| {
            b[i] = i as u8;
            c[i] = (i >> 8) as u8;
        }),
    )?;
    let micros = time(space, || space.parallel_for("add", 0..n, kernel!(|i| a[i] = b[i].saturating_add(c[i]))))?;
    check_all(space, 0..n, kernel!(|i| usize::from(a[i]) == (i % 256 + i / 256 % 256).min(255)))?;
    Ok(micros)
}

#[derive(Clone, Copy, Element)]
struct Particle {
    position: [f64; 3],
    velocity: [f64; 3],
}

fn push(space: &AnySpace, n: usize) -> Result<Micros> {
    let view = || View::<Particle, 1>::zeros(space, "particles", [n]);
    let (mut before, mut after) = (view()?, view()?);
    space.parallel_for(
        "input",
        0..n,
        kernel!(|i| before[i] = Particle { position: [i as f64; 3], velocity: [2.0, 4.0, 6.0] }),
    )?;
    let micros = time(space, || {
        space.parallel_for(
            "push",
            0..n,
            kernel!(|i| {
                let Particle { position, velocity } = before[i];
                after[i] = Particle { position: std::array::from_fn(|k| position[k] + 0.5 * velocity[k]), velocity };
            }),
        )
    })?;
    check_all(space, 0..n, kernel!(|i| after[i].position[2] == (i + 3) as f64 && after[i].velocity[0] == 2.0))?;
    Ok(micros)
}

fn running_sums(space: &AnySpace, n: usize, layout: Layout) -> Result<Micros> {
    let (rows, width) = (n / ROW, std::hint::black_box(ROW));
    let view = || View::<f64, 2>::with_layout(space, "rows", [rows, width], layout);
    let (mut terms, mut sums) = (view()?, view()?);
    space.parallel_for("input", [0..rows, 0..width], kernel!(|[i, j]| terms[[i, j]] = i as f64))?;
    let micros = time(space, || {
        space.parallel_for(
            "rows",
            0..rows,
            kernel!(|i| {
                let mut sum = 0.0;
                for j in 0..width {
                    sum += terms[[i, j]];
                    sums[[i, j]] = sum;
                }
            }),
        )
    })?;
    check_all(space, [0..rows, 0..width], kernel!(|[i, j]| sums[[i, j]] == (i * (j + 1)) as f64))?;
    Ok(micros)
}

/// Reads through indices that stay within 64 of their own place, as those of a well-ordered mesh do.
fn gather(space: &AnySpace, n: usize) -> Result<Micros> {
    let (x, mut y, mut places) =
        (vector::<f64>(space, 0, n + 64)?, vector::<f64>(space, 1, n)?, View::<u32, 1>::zeros(space, "places", [n])?);
    space.parallel_for("input", 0..n, kernel!(|i| places[i] = (i as u64 + scramble(i as u64) % 64) as u32))?;
    let micros = time(space, || space.parallel_for("gather", 0..n, kernel!(|i| y[i] = x[places[i] as usize])))?;
    check_all(space, 0..n, kernel!(|i| y[i] == noise(0, places[i] as usize)))?;
    Ok(micros)
}
