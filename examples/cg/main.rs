//! Solves a Poisson problem by conjugate gradients, replaying a graph for each step. The output has the same digits on
//! every backend.
//!
//! ```text
//! cargo run --release --example cg -- [--size M]
//! ```

#![forbid(unsafe_code)]

mod solver;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::Parser;
use granum::Result;
use granum::prelude::*;
use solver::Solver;

const TOLERANCE: f64 = 1e-10;

/// Solves the 7-point Laplacian, with 6 on the diagonal and zero outside, for a right-hand side of 1.
#[derive(Parser)]
struct Options {
    /// The number of unknowns along each side of the cube
    #[arg(long, value_name = "M", default_value = "64")]
    size: NonZeroUsize,
}

fn main() -> ExitCode {
    if let Err(error) = run(&Options::parse()) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(options: &Options) -> Result<()> {
    let space = AnySpace::from_env()?;
    let (solver, iterations) = solve(&space, options.size.get())?;
    println!("backend {}\niterations {iterations}", space.name());
    println!("residual {:e}\nsum {:?}", solver.true_residual()?, sum(&space, &solver.x)?);
    Ok(())
}

fn solve(space: &AnySpace, size: usize) -> Result<(Solver, usize)> {
    let mut solver = Solver::new(space, size)?;
    let mut steps = [space.record("even step", || solver.step(0))?, space.record("odd step", || solver.step(1))?];
    solver.reset()?;
    let mut iterations = 0;
    while solver.residual(iterations)? > TOLERANCE {
        solver.replay(&mut steps[iterations % 2])?;
        iterations += 1;
    }
    Ok((solver, iterations))
}

fn sum(space: &AnySpace, x: &View<f64, 3>) -> Result<f64> {
    space.parallel_reduce("sum", x.extents().map(|extent| 0..extent), Sum, kernel!(|cell| x[cell]))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By symmetry, the unknowns of a cube of side 1 or 2 are all equal.
    #[test]
    fn the_smallest_cubes_take_one_step() -> Result<()> {
        let space = AnySpace::from_env()?;
        for (size, expected) in [(1, 1.0 / 6.0), (2, 8.0 / 3.0)] {
            let (solver, iterations) = solve(&space, size)?;
            assert_eq!(iterations, 1);
            assert!((sum(&space, &solver.x)? - expected).abs() < 1e-15);
        }
        Ok(())
    }

    #[test]
    fn the_solution_is_right_and_has_the_bits_of_serial() -> Result<()> {
        let (ours, iterations) = solve(&AnySpace::from_env()?, 13)?;
        let (serial, expected) = solve(&AnySpace::Serial(Serial::new()), 13)?;
        assert!(ours.true_residual()? < 2.0 * TOLERANCE);
        assert_eq!((iterations, ours.x.to_vec()?), (expected, serial.x.to_vec()?));
        Ok(())
    }
}
