//! The mean plaquette of the `plaquette` example, on links whose entries are noise.

#[path = "../../../examples/plaquette/field.rs"]
mod field;
#[path = "../../../examples/plaquette/su3.rs"]
mod su3;

use std::array::from_fn;

use anyhow::{Context, Result};
use granum::Complex;
use granum::prelude::*;

use self::field::{Field, Lattice};
use self::su3::Matrix;
use crate::check::check_sum;
use crate::inputs::noise;
use crate::timing::{Micros, time};
use crate::workload::{Sizes, Workload};

const SITES: Sizes = Sizes { rank: 4, cpu: &[], gpu: &[32], limits: (1, 48) };

pub(super) fn workloads() -> Vec<Workload> {
    vec![Workload::new("plaquette_f64", SITES, plaquette)]
}

#[device]
fn entry(site: usize, axis: usize, row: usize, column: usize) -> Complex<f64> {
    let position = 36 * site + 9 * axis + 3 * row + column;
    Complex::new(noise(0, position), noise(1, position))
}

/// The launch is fused and leaves its result on the device, as the peer does.
fn plaquette(space: &AnySpace, n: usize) -> Result<Micros> {
    let lattice = Lattice::new(n).context("the lattice has no such size")?;
    let link = kernel!(|site, axis| Matrix::from_fn(|row, column| entry(site, axis, row, column)));
    let field = Field::from_fn(space, lattice, link)?;
    let mut mean = View::<f64, 0>::zeros(space, "mean", [])?;
    let micros = time(space, || {
        let (squares, square) = field.plaquette();
        space.parallel_reduce_into("plaquette", squares, Sum, &mut mean, square.fused())
    })?;
    check_sum(mean.read()?[[]] * lattice.sites as f64, lattice.sites, |site| site_plaquette(n, site))?;
    Ok(micros)
}

/// The mean over a site's six planes of a third of the real trace, term by term.
fn site_plaquette(n: usize, site: usize) -> f64 {
    let link = |site, axis| from_fn::<_, 9, _>(|k| entry(site, axis, k / 3, k % 3));
    let ahead = |axis: usize| {
        let stride = n.pow(axis as u32);
        site - site / stride % n * stride + (site / stride + 1) % n * stride
    };
    let square = |(mu, nu)| {
        let (a, b, c, d) = (link(site, mu), link(ahead(mu), nu), link(ahead(nu), mu), link(site, nu));
        let term = |[i, j, k, l]: [usize; 4]| a[3 * i + j] * b[3 * j + k] * (c[3 * l + k] * d[3 * i + l]).conj();
        (0..81).map(|t| term([t / 27, t / 9 % 3, t / 3 % 3, t % 3]).re).sum::<f64>()
    };
    [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)].map(square).iter().sum::<f64>() / 18.0
}
