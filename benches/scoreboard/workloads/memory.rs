//! Allocation of device memory, and transfers to and from a `Vec`.

use anyhow::Result;
use granum::prelude::*;

use crate::check::Probes;
use crate::inputs::{host_vector, noise, vector};
use crate::timing::{Micros, time, time_queued};
use crate::workload::{Sizes, Workload};

const QUEUED_ALLOCATIONS: usize = 20;

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("alloc_free_8mib", Sizes::fixed(&[1 << 20]).gpu_only(), alloc_free),
        Workload::new("upload", Sizes::VECTOR.gpu_only(), upload),
        Workload::new("download", Sizes::VECTOR.gpu_only(), download),
    ]
}

fn alloc_free(space: &AnySpace, n: usize) -> Result<Micros> {
    let allocate = || View::<f64, 1>::zeros(space, "scratch", [n]);
    let micros = time_queued(space, QUEUED_ALLOCATIONS, || allocate().map(drop))?;
    // A pool hands the spoiled memory straight back, so this shows that it is really zeroed.
    allocate()?.fill(1.0)?;
    let reused = allocate()?;
    Probes::of_vector(space, &reused)?.check(0.0, |_| 0.0)?;
    Ok(micros)
}

fn upload(space: &AnySpace, n: usize) -> Result<Micros> {
    let host = host_vector::<f32>(0, n);
    let mut device = View::<f32, 1>::zeros(space, "device", [n])?;
    let micros = time(space, || device.copy_from_slice(&host))?;
    check_transferred(&Probes::of_vector(space, &device)?)?;
    Ok(micros)
}

fn download(space: &AnySpace, n: usize) -> Result<Micros> {
    let device = vector::<f32>(space, 0, n)?;
    let mut host = vec![0.0; n];
    let micros = time(space, || device.copy_to_slice(&mut host))?;
    check_transferred(&Probes::of_slice(&host))?;
    Ok(micros)
}

fn check_transferred(values: &Probes) -> Result<()> {
    values.check(0.0, |i| f64::from(noise(0, i) as f32))
}
