//! The rows, one module for each family.
//!
//! Each Granum solution is what a user would write: the public API, one source for all backends, default settings.

mod compute;
mod grids;
mod histogram;
mod latency;
mod lattice;
mod library;
mod matrices;
mod memory;
mod random;
mod scans;
mod shapes;
mod solver;
mod sorting;
mod spaces;
mod streaming;
mod vectors;

use anyhow::{Result, ensure};

use crate::workload::Workload;

const FAMILIES: &[fn() -> Vec<Workload>] = &[
    vectors::workloads,
    grids::workloads,
    latency::workloads,
    memory::workloads,
    histogram::workloads,
    random::workloads,
    scans::workloads,
    compute::workloads,
    lattice::workloads,
    matrices::workloads,
    sorting::workloads,
    solver::workloads,
    shapes::workloads,
    library::workloads,
    spaces::workloads,
];

/// The workloads that `names` lists, in any case, or all of them if it is empty.
pub(crate) fn select(names: &[String]) -> Result<Vec<Workload>> {
    let mut workloads: Vec<Workload> = FAMILIES.iter().flat_map(|family| family()).collect();
    let known: Vec<&str> = workloads.iter().map(|workload| workload.name).collect();
    for name in names {
        let exists = known.iter().any(|known| known.eq_ignore_ascii_case(name));
        ensure!(exists, "there is no workload \"{name}\": choose from {}", known.join(", "));
    }
    workloads.retain(|workload| names.is_empty() || names.iter().any(|name| name.eq_ignore_ascii_case(workload.name)));
    Ok(workloads)
}
