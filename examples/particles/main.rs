//! Molecular dynamics of a Lennard-Jones fluid, with cell lists and neighbour lists in segments. The output has the same
//! digits on every backend.
//!
//! ```text
//! cargo run --release --example particles -- [--size M] [--steps N]
//! ```

#![forbid(unsafe_code)]

mod fluid;
mod neighbours;

use std::process::ExitCode;

use clap::{Parser, value_parser};
use fluid::Fluid;
use granum::Result;
use granum::prelude::*;

const TIME_STEP: f64 = 0.004;

/// Melts a cubic lattice in a periodic box at constant energy.
#[derive(Parser)]
struct Options {
    /// The number of particles along each side. With fewer than 6, one would reach two images of another
    #[arg(long, value_name = "M", default_value_t = 20, value_parser = value_parser!(u16).range(6..=1600))]
    size: u16,
    /// The number of time steps
    #[arg(long, value_name = "N", default_value_t = 200)]
    steps: usize,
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
    let mut fluid = Fluid::new(&space, options.size.into())?;
    let start = fluid.energies()?;
    (0..options.steps).try_for_each(|_| fluid.step(TIME_STEP))?;
    let (kinetic, potential) = fluid.energies()?;
    println!("backend {}\nparticles {}\nlistings {}", space.name(), fluid.positions.len(), fluid.listings);
    println!("kinetic {kinetic:?}\npotential {potential:?}\ndrift {:e}", kinetic + potential - (start.0 + start.1));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The force on a particle from every other, sharing no code with the kernels.
    fn from_all_pairs(positions: &[[f64; 3]], i: usize, side: f64) -> [f64; 3] {
        let mut force = [0.0; 3];
        for other in positions {
            let apart =
                [0, 1, 2].map(|axis| (positions[i][axis] - other[axis] + 0.5 * side).rem_euclid(side) - 0.5 * side);
            let r = apart.iter().map(|x| x * x).sum::<f64>().sqrt();
            if r > 0.0 && r < fluid::CUTOFF {
                (0..3).for_each(|axis| force[axis] += (48.0 * r.powi(-13) - 24.0 * r.powi(-7)) * apart[axis] / r);
            }
        }
        force
    }

    /// The boxes have two, three and four cells along a side.
    #[test]
    fn forces_are_those_of_all_pairs() -> Result<()> {
        for size in [6, 9, 11] {
            let mut fluid = Fluid::new(&AnySpace::from_env()?, size)?;
            (0..16).try_for_each(|_| fluid.step(TIME_STEP))?;
            assert!(fluid.listings > 1);
            let positions = fluid.positions.to_vec()?;
            for (i, force) in fluid.forces.to_vec()?.into_iter().enumerate() {
                let expected = from_all_pairs(&positions, i, fluid.side);
                assert!(
                    (0..3).all(|axis| (force[axis] - expected[axis]).abs() < 1e-9),
                    "{force:?} is not {expected:?}"
                );
            }
        }
        Ok(())
    }

    #[test]
    fn energy_is_kept_and_has_the_bits_of_serial() -> Result<()> {
        let history = |space: &AnySpace| {
            let mut fluid = Fluid::new(space, 6)?;
            (0..150).map(|_| fluid.step(TIME_STEP / 2.0).and_then(|()| fluid.energies())).collect::<Result<Vec<_>>>()
        };
        let ours = history(&AnySpace::from_env()?)?;
        let drift = ours.iter().map(|now| (now.0 + now.1 - ours[0].0 - ours[0].1).abs()).fold(0.0, f64::max);
        let exchanged = (ours[149].1 - ours[0].1).abs();
        assert!(drift < 1e-3 && exchanged > 0.1, "the total moved by {drift}, and the potential energy by {exchanged}");
        assert_eq!(ours, history(&AnySpace::Serial(Serial::new()))?);
        Ok(())
    }
}
