//! The peer of rows that have no other: the speed of memory.

use anyhow::{Result, ensure};
use granum::Domain;
use granum::prelude::*;

use crate::backend::Backend;
use crate::inputs::vector;
use crate::timing::{Micros, time};
use crate::workload::{GranumRun, Sizes, Workload};

/// A workload of `RANK` axes that must read and write `BYTES` for each element. Its peer is the triad, which has peers of
/// its own, over as many bytes.
pub(super) fn at_memory_speed<const BYTES: usize, const RANK: u32>(
    name: &'static str,
    sizes: Sizes,
    granum: GranumRun,
) -> Workload {
    let peer =
        |workload: Workload, backend| workload.peer("memory-speed", backend, |side| triad(side.pow(RANK) * BYTES / 24));
    [Backend::Serial, Backend::Rayon, Backend::Cuda(0)].into_iter().fold(Workload::new(name, sizes, granum), peer)
}

fn triad(n: usize) -> Result<Micros> {
    let space = &AnySpace::from_env()?;
    let (mut a, b, c) = (vector::<f64>(space, 2, n)?, vector::<f64>(space, 0, n)?, vector::<f64>(space, 1, n)?);
    time(space, || space.parallel_for("triad", 0..n, kernel!(|i| a[i] = b[i] + 0.4 * c[i])))
}

/// Checks that a kernel is true at each index.
pub(super) fn check_all<D: Domain>(
    space: &AnySpace,
    range: D,
    is_right: Kernel<D::Index, impl Body<D::Index, Output = bool>>,
) -> Result<()> {
    ensure!(space.parallel_reduce("check", range, All, is_right)?, "an element is wrong");
    Ok(())
}
