//! Generic code on `AnySpace`, beside the same code on the concrete space.

use anyhow::{Result, bail, ensure};
use granum::prelude::*;

use crate::backend::Backend;
use crate::timing::{Micros, time};
use crate::workload::{Sizes, Workload};

const SIDES: Sizes = Sizes { rank: 2, cpu: &[33, 301, 3001], gpu: &[33, 3001], limits: (3, usize::MAX) };

pub(super) fn workloads() -> Vec<Workload> {
    let row = Workload::new("any_space", SIDES, |space, n| smooth(space, space, n));
    let peer = |row: Workload, backend| row.peer("concrete-space", backend, concrete);
    vec![[Backend::Serial, Backend::Rayon, Backend::Cuda(0)].into_iter().fold(row, peer)]
}

fn concrete(n: usize) -> Result<Micros> {
    let any = &AnySpace::from_env()?;
    match any {
        AnySpace::Serial(space) => smooth(any, space, n),
        #[cfg(feature = "rayon")]
        AnySpace::Rayon(space) => smooth(any, space, n),
        #[cfg(feature = "cuda")]
        AnySpace::Cuda(space) => smooth(any, space, n),
        other => bail!("the space {} is not known here", other.name()),
    }
}

/// Times a stencil over the inside of a subview, and the sum of its result. `any` is the same space.
fn smooth<S: Space>(any: &AnySpace, space: &S, n: usize) -> Result<Micros> {
    let (mut whole, mut new) =
        (View::<f64, 2>::zeros(space, "old", [n + 2; 2])?, View::<f64, 2>::zeros(space, "new", [n; 2])?);
    whole.fill(1.0)?;
    let (old, inside, mut total) = (whole.subview([1..n + 1, 1..n + 1])?, || [1..n - 1, 1..n - 1], 0.0);
    let micros = time(any, || {
        let step =
            kernel!(|[i, j]| new[[i, j]] = old[[i - 1, j]] + old[[i + 1, j]] + old[[i, j - 1]] + old[[i, j + 1]]);
        space.parallel_for("smooth", inside(), step)?;
        total = space.parallel_reduce("total", [0..n, 0..n], Sum, kernel!(|[i, j]| new[[i, j]]))?;
        Ok(())
    })?;
    ensure!(total == (4 * (n - 2) * (n - 2)) as f64, "the total is {total}");
    Ok(micros)
}
