//! A step of the `cg` example.

#[path = "../../../examples/cg/solver.rs"]
mod cg;

use anyhow::{Result, ensure};
use granum::prelude::*;

use crate::timing::{Micros, time};
use crate::workload::{Sizes, Workload};

/// The steps of one solve, which are few enough to stay far from the solution. Its start is timed with them.
const STEPS: usize = 50;

pub(super) fn workloads() -> Vec<Workload> {
    let cube = |side: &'static [usize; 1]| Sizes { rank: 3, ..Sizes::fixed(side) };
    vec![Workload::new("cg_step_64", cube(&[64]), step), Workload::new("cg_step_256", cube(&[256]), step)]
}

fn step(space: &AnySpace, n: usize) -> Result<Micros> {
    let mut solver = cg::Solver::new(space, n)?;
    let mut graph =
        space.record("solve", || solver.reset().and_then(|()| (0..STEPS).try_for_each(|k| solver.step(k))))?;
    let micros = time(space, || solver.replay(&mut graph))?;
    let (kept, actual) = (solver.residual(STEPS)?, solver.true_residual()?);
    ensure!(
        (kept / actual - 1.0).abs() < 1e-6 && actual != 1.0,
        "the residual is {actual}, and the solver says {kept}"
    );
    Ok(micros / STEPS as f64)
}
