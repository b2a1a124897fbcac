//! Matrix products, with a team for each row or tile.

use anyhow::Result;
use granum::prelude::*;
use rayon::prelude::*;

use crate::check::Probes;
use crate::inputs::{host_vector, noise, square, vector};
use crate::timing::{Micros, time, time_host};
use crate::workload::{Sizes, Workload};

const DENSE: Sizes = Sizes { rank: 2, cpu: &[4096], gpu: &[8192], limits: (1, 1 << 15) };
const SPARSE: Sizes = Sizes { rank: 3, cpu: &[64], gpu: &[128], limits: (3, 400) };
const PRODUCT: Sizes = Sizes { rank: 2, cpu: &[], gpu: &[4096], limits: (1, 1 << 13) };
/// The entries in a row of the sparse matrix.
const POINTS: usize = 27;
const TILE: usize = 32;
/// The rows of a tile that one lane sums at a time.
const EACH: usize = 8;

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("team_gemv_f64", DENSE, gemv).rayon(rayon_gemv),
        Workload::new("spmv_csr_f64", SPARSE, spmv),
        Workload::new("team_matmul_f32", PRODUCT, matmul),
    ]
}

fn gemv(space: &AnySpace, n: usize) -> Result<Micros> {
    let (a, x, mut y) = (square(space, n)?, vector::<f64>(space, 1, n)?, View::<f64, 1>::zeros(space, "y", [n])?);
    let micros = time(space, || {
        space.parallel_for("gemv", League::new(0..n), kernel!(|i| y[i] = lane_reduce(0..n, Sum, |j| a[[i, j]] * x[j])))
    })?;
    check_gemv(&Probes::of_vector(space, &y)?, n)?;
    Ok(micros)
}

fn rayon_gemv(n: usize) -> Result<Micros> {
    let (a, x, mut y) = (host_vector::<f64>(0, n * n), host_vector::<f64>(1, n), vec![0.0; n]);
    let micros = time_host(|| {
        y.par_iter_mut().zip(a.par_chunks(n)).for_each(|(y, row)| *y = row.iter().zip(&x).map(|(a, x)| a * x).sum());
    });
    check_gemv(&Probes::of_slice(&y), n)?;
    Ok(micros)
}

fn check_gemv(y: &Probes, n: usize) -> Result<()> {
    y.thinned(256).check(1e-9, |i| (0..n).map(|j| noise(0, i * n + j) * noise(1, j)).sum())
}

/// The column of entry `k` in the matrix that joins each cell of a periodic grid of side `n` to those around it.
#[device]
fn column(n: usize, k: usize) -> usize {
    let (cell, point) = (k / POINTS, k % POINTS);
    let moved = |stride: usize, step: usize| (cell / stride + n + step - 1) % n * stride;
    moved(n * n, point / 9) + moved(n, point / 3 % 3) + moved(1, point % 3)
}

fn spmv(space: &AnySpace, n: usize) -> Result<Micros> {
    let (rows, entries) = (n * n * n, POINTS * n * n * n);
    let (values, x) = (vector::<f64>(space, 0, entries)?, vector::<f64>(space, 1, rows)?);
    let mut offsets = View::<u32, 1>::zeros(space, "offsets", [rows + 1])?;
    let mut columns = View::<u32, 1>::zeros(space, "columns", [entries])?;
    space.parallel_for("offsets", 0..rows + 1, kernel!(|i| offsets[i] = (POINTS * i) as u32))?;
    space.parallel_for("columns", 0..entries, kernel!(|k| columns[k] = column(n, k) as u32))?;
    let mut y = View::<f64, 1>::zeros(space, "y", [rows])?;
    let micros = time(space, || {
        let product = kernel!(|i| {
            let row = offsets[i] as usize..offsets[i + 1] as usize;
            y[i] = lane_reduce(row, Sum, |k| values[k] * x[columns[k] as usize]);
        });
        space.parallel_for("spmv", League::new(0..rows), product)
    })?;
    let expected = |i: usize| (POINTS * i..POINTS * (i + 1)).map(|k| noise(0, k) * noise(1, column(n, k))).sum();
    Probes::of_vector(space, &y)?.check(1e-12, expected)?;
    Ok(micros)
}

/// The launch is fused, as the peer is.
fn matmul(space: &AnySpace, n: usize) -> Result<Micros> {
    let (a, b) = (vector::<f32>(space, 0, n * n)?, vector::<f32>(space, 1, n * n)?);
    let (a, b, mut c) = (a.reshaped([n, n])?, b.reshaped([n, n])?, View::<f32, 2>::zeros(space, "c", [n, n])?);
    let (tiles, tile) = (n.div_ceil(TILE), |label| scratch::<f32, 2, _, _>(space, label, Fixed::<TILE, TILE>));
    let micros = time(space, || {
        let sums = scratch::<[f32; EACH], 2, _, _>(space, "c", Fixed::<{ TILE / EACH }, TILE>)?;
        let product =
            kernel!(out = c.tiles([TILE, TILE]), left = tile("a")?, right = tile("b")?, sums = sums, |[
                row,
                column,
            ]| {
                for step in 0..tiles {
                    lane_for([0..TILE, 0..TILE], (left.elements(), right.elements()), |[i, j], (left, right)| {
                        *left = a.get([TILE * row + i, TILE * step + j]).copied().unwrap_or(0.0);
                        *right = b.get([TILE * step + i, TILE * column + j]).copied().unwrap_or(0.0);
                    });
                    lane_for([0..TILE / EACH, 0..TILE], sums.elements(), |[i, j], sums| {
                        *sums = std::array::from_fn(|p| {
                            (0..TILE).fold(sums[p], |sum, k| sum + left[[EACH * i + p, k]] * right[[k, j]])
                        });
                    });
                }
                lane_for([0..out.extent(0), 0..out.extent(1)], out.elements(), |[i, j], out| {
                    *out = sums[[i / EACH, j]][i % EACH]
                });
            });
        space.parallel_for("matmul", League::new([0..tiles, 0..tiles]), product.fused())
    })?;
    let expected = |cell: usize| (0..n).map(|k| noise(0, cell / n * n + k) * noise(1, k * n + cell % n)).sum();
    Probes::of_matrix(space, &c)?.thinned(256).check(1e-6 * n as f64, expected)?;
    Ok(micros)
}
