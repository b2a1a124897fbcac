//! Stencils, a reduction and a change of layout, over multi-dimensional ranges.

use anyhow::Result;
use granum::prelude::*;

use crate::backend::Backend;
use crate::baselines::{parallel, serial};
use crate::check::{Probes, check_sum, rounding};
use crate::inputs::{cube, host_vector, noise, square};
use crate::timing::{Micros, time, time_host};
use crate::workload::{Sizes, Workload};

/// A side of 3 is the least that leaves an interior.
const SQUARE: Sizes = Sizes { rank: 2, cpu: &[4096], gpu: &[8192], limits: (3, usize::MAX) };
const CUBE: Sizes = Sizes { rank: 3, cpu: &[256], gpu: &[512], ..SQUARE };

/// A peer that fills its first grid from its second, both of the given side.
type GridMap = fn(&mut [f64], &[f64], usize);

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("stencil2d_f64", SQUARE, stencil2d)
            .serial(|n| peer_map(SQUARE, n, serial::stencil2d, check_stencil2d))
            .rayon(|n| peer_map(SQUARE, n, parallel::stencil2d, check_stencil2d)),
        Workload::new("stencil3d_f64", CUBE, stencil3d)
            .serial(|n| peer_map(CUBE, n, serial::stencil3d, check_stencil3d))
            .rayon(|n| peer_map(CUBE, n, parallel::stencil3d, check_stencil3d)),
        Workload::new("norm2d_f64", SQUARE, norm2d)
            .serial(|n| peer_norm2d(n, serial::norm))
            .rayon(|n| peer_norm2d(n, parallel::norm)),
        Workload::new("layout_copy_f64", SQUARE, layout_copy)
            .serial(|n| peer_map(SQUARE, n, serial::transpose, check_transposed))
            .rayon(|n| peer_map(SQUARE, n, parallel::transpose, check_transposed))
            .peer("plain-copy", Backend::Serial, |n| peer_map(SQUARE, n, |v, u, _| serial::copy(v, u), check_copied))
            .peer("plain-copy", Backend::Rayon, |n| peer_map(SQUARE, n, |v, u, _| parallel::copy(v, u), check_copied)),
    ]
}

fn peer_map(sizes: Sizes, n: usize, map: GridMap, check: fn(&Probes, usize) -> Result<()>) -> Result<Micros> {
    let u = host_vector(0, sizes.elements(n));
    let mut v = vec![0.0; u.len()];
    let micros = time_host(|| map(&mut v, &u, n));
    check(&Probes::of_slice(&v), n)?;
    Ok(micros)
}

fn stencil2d(space: &AnySpace, n: usize) -> Result<Micros> {
    let u = square(space, n)?;
    let mut v = View::<f64, 2>::zeros(space, "v", [n, n])?;
    let micros = time(space, || {
        space.parallel_for(
            "stencil2d",
            [1..n - 1, 1..n - 1],
            kernel!(|[i, j]| {
                v[[i, j]] = 0.2 * (u[[i, j]] + u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]);
            }),
        )
    })?;
    check_stencil2d(&Probes::of_matrix(space, &v)?, n)?;
    Ok(micros)
}

fn check_stencil2d(v: &Probes, n: usize) -> Result<()> {
    check_stencil(v, n, &[n, 1], 0.2, 0.2)
}

fn stencil3d(space: &AnySpace, n: usize) -> Result<Micros> {
    let u = cube(space, n)?;
    let mut v = View::<f64, 3>::zeros(space, "v", [n, n, n])?;
    let micros = time(space, || {
        space.parallel_for(
            "stencil3d",
            [1..n - 1, 1..n - 1, 1..n - 1],
            kernel!(|[i, j, k]| {
                let neighbours = u[[i - 1, j, k]]
                    + u[[i + 1, j, k]]
                    + u[[i, j - 1, k]]
                    + u[[i, j + 1, k]]
                    + u[[i, j, k - 1]]
                    + u[[i, j, k + 1]];
                v[[i, j, k]] = 0.4 * u[[i, j, k]] + 0.1 * neighbours;
            }),
        )
    })?;
    check_stencil3d(&Probes::of_cube(space, &v)?, n)?;
    Ok(micros)
}

fn check_stencil3d(v: &Probes, n: usize) -> Result<()> {
    check_stencil(v, n, &[n * n, n, 1], 0.4, 0.1)
}

/// Checks a stencil with these weights, which writes the interior of a zeroed grid.
fn check_stencil(v: &Probes, n: usize, strides: &[usize], centre: f64, neighbour: f64) -> Result<()> {
    v.check(rounding::<f64>(), |cell| {
        if strides.iter().any(|stride| !(1..n - 1).contains(&(cell / stride % n))) {
            return 0.0;
        }
        let neighbours: f64 = strides.iter().map(|stride| noise(0, cell - stride) + noise(0, cell + stride)).sum();
        centre * noise(0, cell) + neighbour * neighbours
    })
}

fn norm2d(space: &AnySpace, n: usize) -> Result<Micros> {
    let u = square(space, n)?;
    let mut total = 0.0;
    let micros = time(space, || {
        total = space.parallel_reduce("norm2d", [0..n, 0..n], Sum, kernel!(|[i, j]| u[[i, j]] * u[[i, j]]))?;
        Ok(())
    })?;
    check_norm2d(total, n)?;
    Ok(micros)
}

fn peer_norm2d(n: usize, norm: fn(&[f64]) -> f64) -> Result<Micros> {
    let (u, mut total) = (host_vector(0, n * n), 0.0);
    let micros = time_host(|| total = norm(&u));
    check_norm2d(total, n)?;
    Ok(micros)
}

fn check_norm2d(total: f64, n: usize) -> Result<()> {
    check_sum(total, n * n, |cell| noise(0, cell).powi(2))
}

fn layout_copy(space: &AnySpace, n: usize) -> Result<Micros> {
    let u = square(space, n)?;
    let mut v = View::<f64, 2>::with_layout(space, "v", [n, n], Layout::ColumnMajor)?;
    let micros = time(space, || deep_copy(&mut v, &u))?;
    check_copied(&Probes::of_matrix(space, &v)?, n)?;
    Ok(micros)
}

fn check_copied(v: &Probes, _side: usize) -> Result<()> {
    v.check(0.0, |cell| noise(0, cell))
}

fn check_transposed(v: &Probes, n: usize) -> Result<()> {
    v.check(0.0, |cell| noise(0, cell % n * n + cell / n))
}
