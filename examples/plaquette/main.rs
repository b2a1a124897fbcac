//! The mean plaquette of an SU(3) gauge field does not change under a gauge transformation.
//!
//! ```text
//! cargo run --release --example plaquette -- [--size L] [--precision f32|f64]
//! ```
//!
//! `GRANUM_BACKEND` picks the backend: `serial`, `rayon` or `cuda`.

#![forbid(unsafe_code)]

mod field;
mod su3;

use std::array::from_fn;
use std::process::ExitCode;

use anyhow::Context;
use clap::{Parser, ValueEnum};
use granum::prelude::*;
use granum::{Complex, Result};

use crate::field::{Field, Lattice};
use crate::su3::Matrix;

/// Applies a random gauge transformation to unit links on an L⁴ lattice, and prints the mean plaquette, which is 1.
#[derive(Parser)]
struct Options {
    /// The number of sites along each axis
    #[arg(long, value_name = "L", default_value_t = 16)]
    size: usize,
    /// The type of the field's numbers
    #[arg(long, value_enum, ignore_case = true, default_value = "f64")]
    precision: Precision,
}

#[derive(Clone, Copy, ValueEnum)]
enum Precision {
    F32,
    F64,
}

fn main() -> ExitCode {
    run(&Options::parse())
        .map_err(|error| eprintln!("error: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run(&Options { size, precision }: &Options) -> anyhow::Result<()> {
    let lattice = Lattice::new(size).with_context(|| format!("the size must be from 1 to 255, not {size}"))?;
    let space = AnySpace::from_env()?;
    println!("backend {}", space.name());
    // The digits shown are those that rounding leaves alone.
    match precision {
        Precision::F32 => println!("plaquette {:.5}", transformed_unit_plaquette::<f32>(&space, lattice)?),
        Precision::F64 => println!("plaquette {:.12}", transformed_unit_plaquette::<f64>(&space, lattice)?),
    }
    Ok(())
}

fn transformed_unit_plaquette<T: Real>(space: &AnySpace, lattice: Lattice) -> Result<f64> {
    let unit =
        kernel!(|_| Matrix::from_fn(|row, column| Complex::new(if row == column { T::ONE } else { T::ZERO }, T::ZERO)));
    mean_plaquette(space, &transformed(space, &Field::from_fn(space, lattice, unit)?)?)
}

fn mean_plaquette<T: Real, S: Space>(space: &S, field: &Field<T, S>) -> Result<f64> {
    let (squares, square) = field.plaquette();
    space.parallel_reduce("plaquette", squares, Sum, square)
}

/// Gives each site a random rotation `g`, and each link `U` from `x` to `y` the value `g(x) U g(y)†`.
fn transformed<T: Real, S: Space>(space: &S, field: &Field<T, S>) -> Result<Field<T, S>> {
    let link = kernel!(|site: usize, axis: usize| {
        random_su3(site) * field.link(site, axis) * random_su3(field.lattice.ahead(site, axis)).adjoint()
    });
    Field::from_fn(space, field.lattice, link)
}

/// A special unitary matrix for each seed: two random rows made orthonormal, and the third that they determine.
#[device]
fn random_su3<T: Real>(seed: usize) -> Matrix<T> {
    let mut state = seed as u64;
    let mut uniform = || {
        // A step of Knuth's MMIX generator, with a shift that keeps neighbouring seeds apart.
        state = (state ^ (state >> 29)).wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((state >> 32) as i32).cast::<T>() / T::of(2_147_483_648.0)
    };
    let [u, mut v]: [[Complex<T>; 3]; 2] = from_fn(|_| from_fn(|_| Complex::new(uniform(), uniform())));
    let u = normalised(u);
    let overlap: Complex<T> = u.iter().zip(v).map(|(u, v)| u.conj() * v).sum();
    v.iter_mut().zip(u).for_each(|(v, u)| *v -= overlap * u);
    let v = normalised(v);
    Matrix([u, v, from_fn(|k| (u[(k + 1) % 3] * v[(k + 2) % 3] - u[(k + 2) % 3] * v[(k + 1) % 3]).conj())])
}

#[device]
fn normalised<T: Real>(vector: [Complex<T>; 3]) -> [Complex<T>; 3] {
    let length = vector.iter().map(Complex::norm_sqr).sum::<T>().sqrt();
    vector.map(|component| component / length)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transformed_unit_links_have_plaquette_one() -> Result<()> {
        let space = AnySpace::from_env()?;
        for lattice in [1, 3].map(|size| Lattice::new(size).unwrap()) {
            assert!((transformed_unit_plaquette::<f64>(&space, lattice)? - 1.0).abs() < 1e-13);
            assert!((transformed_unit_plaquette::<f32>(&space, lattice)? - 1.0).abs() < 1e-5);
        }
        Ok(())
    }

    #[test]
    fn a_transformation_changes_random_links_but_not_their_plaquette() -> Result<()> {
        let (space, lattice) = (AnySpace::from_env()?, Lattice::new(3).unwrap());
        let before = Field::from_fn(&space, lattice, kernel!(|site, axis| random_su3::<f64>(1000 + 4 * site + axis)))?;
        let after = transformed(&space, &before)?;
        let (old, new) = (mean_plaquette(&space, &before)?, mean_plaquette(&space, &after)?);
        assert!((old - new).abs() < 1e-14, "{old} became {new}");
        assert!(old != 0.0 && old.abs() < 0.1, "random links are disordered, but their plaquette is {old}");

        let change = kernel!(|site| (before.link(site, 2).0[0][0] - after.link(site, 2).0[0][0]).norm());
        assert!(space.parallel_reduce("change", 0..lattice.sites, Min, change)? > 1e-3);
        Ok(())
    }

    #[test]
    fn sizes_beyond_the_limits_are_refused() {
        assert_eq!(
            [0, 1, 255, 256, usize::MAX].map(|size| Lattice::new(size).is_some()),
            [false, true, true, false, false]
        );
    }
}
