//! Matrix products, with a team for each row or tile.

use std::array::from_fn;

use anyhow::Result;
use granum::prelude::*;
use granum::unrolled;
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
/// The lanes that share such a row, and the entries that each loads at a time.
const ROW_LANES: usize = 8;
const BATCH: usize = 4;
const TILE: usize = 32;
const QUADS: usize = TILE / 4;

/// Four rows of one column of a tile, which move as one.
type Quad = [f32; 4];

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
            let (start, end) = (offsets[i] as usize, offsets[i + 1] as usize);
            y[i] = lane_reduce(0..ROW_LANES, Sum, |lane| {
                let (mut sum, mut first) = (0.0, start + lane);
                while first < end {
                    // A lane asks for several entries before the check of any column waits for one.
                    let (mut entries, mut factors) = ([(0.0, 0); BATCH], [0.0; BATCH]);
                    unrolled::<BATCH>(|q| {
                        let k = first + q * ROW_LANES;
                        if k < end {
                            entries[q] = (values[k], columns[k]);
                        }
                    });
                    unrolled::<BATCH>(|q| factors[q] = x[entries[q].1 as usize]);
                    unrolled::<BATCH>(|q| {
                        sum += entries[q].0 * if first + q * ROW_LANES < end { factors[q] } else { 0.0 }
                    });
                    first += BATCH * ROW_LANES;
                }
                sum
            });
        });
        space.parallel_for("spmv", League::new(0..rows).team_size(ROW_LANES), product)
    })?;
    let expected = |i: usize| (POINTS * i..POINTS * (i + 1)).map(|k| noise(0, k) * noise(1, column(n, k))).sum();
    Probes::of_vector(space, &y)?.check(1e-12, expected)?;
    Ok(micros)
}

/// The launch is fused, as the peer is.
fn matmul(space: &AnySpace, n: usize) -> Result<Micros> {
    let (a, b) = (vector::<f32>(space, 0, n * n)?, vector::<f32>(space, 1, n * n)?);
    let (a, b, mut c) = (a.reshaped([n, n])?, b.reshaped([n, n])?, View::<f32, 2>::zeros(space, "c", [n, n])?);
    let tiles = n.div_ceil(TILE);
    let tile = |label| scratch::<Quad, 2, _, _>(space, label, Fixed::<QUADS, TILE>);
    let half = |label| scratch::<Quad, 2, _, _>(space, label, Fixed::<{ QUADS / 2 }, TILE>);
    let micros = time(space, || {
        let (left, right, even, odd) = (tile("a")?, tile("b")?, half("even")?, half("odd")?);
        let product = kernel!(out = c.tiles([TILE, TILE]), left = left, right = right, even = even, odd = odd, |at| {
            let [row, column] = at;
            for step in 0..tiles {
                lane_for([0..QUADS, 0..TILE], (left.elements(), right.elements()), |[i, j], (left, right)| {
                    *left = from_fn(|p| a.get([TILE * row + 4 * i + p, TILE * step + j]).copied().unwrap_or(0.0));
                    *right = from_fn(|p| b.get([TILE * step + 4 * i + p, TILE * column + j]).copied().unwrap_or(0.0));
                });
                // A lane sums eight rows of one column, as in the peer.
                lane_for([0..QUADS / 2, 0..TILE], (even.elements(), odd.elements()), |[i, j], (even, odd)| {
                    let mut sums = [*even, *odd];
                    for q in 0..QUADS {
                        let right = right[[q, j]];
                        for k in 0..4 {
                            for h in 0..2 {
                                let left = left[[2 * i + h, 4 * q + k]];
                                for p in 0..4 {
                                    sums[h][p] += left[p] * right[k];
                                }
                            }
                        }
                    }
                    [*even, *odd] = sums;
                });
            }
            lane_for([0..out.extent(0), 0..out.extent(1)], out.elements(), |[i, j], out| {
                *out = if i % 8 < 4 { even[[i / 8, j]][i % 4] } else { odd[[i / 8, j]][i % 4] }
            });
        });
        space.parallel_for("matmul", League::new([0..tiles, 0..tiles]).team_size(QUADS / 2 * TILE), product.fused())
    })?;
    let expected = |cell: usize| (0..n).map(|k| noise(0, cell / n * n + k) * noise(1, k * n + cell % n)).sum();
    Probes::of_matrix(space, &c)?.thinned(256).check(1e-6 * n as f64, expected)?;
    Ok(micros)
}
