//! A Lennard-Jones fluid in reduced units, integrated by velocity Verlet.

use granum::Result;
use granum::prelude::*;

use crate::neighbours::{Neighbours, Vector, separation, square};

pub(crate) const CUTOFF: f64 = 2.5;
/// Lists reach this much further, and so stay complete until a particle has moved half as far.
const SKIN: f64 = 0.4;
/// The distance between lattice sites, for a density of 0.79.
const SPACING: f64 = 1.08;
const TEMPERATURE: f64 = 1.5;

/// The energy of a pair at a squared distance, shifted to zero at the cutoff, and its force divided by the distance.
#[device]
fn pair(distance: f64) -> (f64, f64) {
    let energy = |sixth: f64| 4.0 * sixth * (sixth - 1.0);
    let (sixth, last) = (1.0 / (distance * distance * distance), 1.0 / CUTOFF.powi(6));
    (energy(sixth) - energy(last), 24.0 * sixth * (2.0 * sixth - 1.0) / distance)
}

pub(crate) struct Fluid {
    space: AnySpace,
    pub(crate) side: f64,
    pub(crate) positions: OwnedView<Vector, 1>,
    velocities: OwnedView<Vector, 1>,
    pub(crate) forces: OwnedView<Vector, 1>,
    /// Each particle's half of the energy of its pairs.
    potentials: OwnedView<f64, 1>,
    neighbours: Neighbours,
    /// The positions from which the neighbours were listed.
    listed: OwnedView<Vector, 1>,
    pub(crate) listings: usize,
}

impl Fluid {
    /// A cubic lattice with `m` particles along each side, and random velocities.
    pub(crate) fn new(space: &AnySpace, m: usize) -> Result<Self> {
        let n = m.pow(3);
        let zeros = |label| View::<Vector, 1>::zeros(space, label, [n]);
        let (mut positions, mut velocities, side) = (zeros("positions")?, zeros("velocities")?, SPACING * m as f64);
        let mut random = Random::new(1);
        let place = kernel!(rng = random.streams(), |i| {
            positions[i] = [i / (m * m), i / m % m, i % m].map(|k| k as f64 * SPACING);
            velocities[i] = std::array::from_fn(|_| TEMPERATURE.sqrt() * rng.normal::<f64>());
        });
        space.parallel_for("place", 0..n, place)?;
        let (neighbours, listed) =
            (Neighbours::within(space, &positions, side, CUTOFF + SKIN)?, positions.try_clone()?);
        let (forces, potentials) = (zeros("forces")?, View::zeros(space, "potentials", [n])?);
        let space = space.clone();
        let mut fluid =
            Self { space, side, positions, velocities, forces, potentials, neighbours, listed, listings: 1 };
        fluid.find_forces()?;
        Ok(fluid)
    }

    pub(crate) fn step(&mut self, dt: f64) -> Result<()> {
        let all = 0..self.positions.len();
        let drift = kernel!(|i| {
            for axis in 0..3 {
                self.velocities[i][axis] += 0.5 * dt * self.forces[i][axis];
                self.positions[i][axis] += dt * self.velocities[i][axis];
            }
            square(separation(self.positions[i], self.listed[i], self.side))
        });
        if self.space.parallel_reduce("drift", all.clone(), Max, drift)?.sqrt() > 0.5 * SKIN {
            self.neighbours = Neighbours::within(&self.space, &self.positions, self.side, CUTOFF + SKIN)?;
            deep_copy(&mut self.listed, &self.positions)?;
            self.listings += 1;
        }
        self.find_forces()?;
        let kick = kernel!(|i| for axis in 0..3 {
            self.velocities[i][axis] += 0.5 * dt * self.forces[i][axis];
        });
        self.space.parallel_for("kick", all, kick)
    }

    /// The kinetic and the potential energy for each particle.
    pub(crate) fn energies(&self) -> Result<(f64, f64)> {
        let (n, energy) = (self.positions.len(), kernel!(|i| [0.5 * square(self.velocities[i]), self.potentials[i]]));
        let [kinetic, potential] = self.space.parallel_reduce("energies", 0..n, Sum, energy)?;
        Ok((kinetic / n as f64, potential / n as f64))
    }

    fn find_forces(&mut self) -> Result<()> {
        let Neighbours { starts, others } = &self.neighbours;
        let gather = kernel!(|i| {
            let (mut force, mut potential) = ([0.0; 3], 0.0);
            for k in starts[i]..starts[i + 1] {
                let apart = separation(self.positions[i], self.positions[others[k] as usize], self.side);
                if square(apart) < CUTOFF * CUTOFF {
                    let (energy, push) = pair(square(apart));
                    force = std::array::from_fn(|axis| force[axis] + push * apart[axis]);
                    potential += 0.5 * energy;
                }
            }
            self.forces[i] = force;
            self.potentials[i] = potential;
        });
        self.space.parallel_for("forces", 0..self.positions.len(), gather)
    }
}
