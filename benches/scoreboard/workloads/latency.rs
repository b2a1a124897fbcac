//! The fixed cost of a launch and of a reduction.

use anyhow::Result;
use granum::prelude::*;

use super::vectors::sum_workload;
use crate::baselines::{parallel, serial};
use crate::check::Probes;
use crate::inputs::{host_vector, noise, vector};
use crate::timing::{Micros, time_host, time_queued};
use crate::workload::{Sizes, Workload};

const SMALL: Sizes = Sizes::fixed(&[1024]);
const QUEUED_LAUNCHES: usize = 1000;

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("launch_1k", SMALL, launch)
            .serial(|n| peer_launch(n, serial::increment))
            .rayon(|n| peer_launch(n, parallel::increment)),
        sum_workload::<f64, QUEUED_LAUNCHES>("reduce_to_host_1k", SMALL),
    ]
}

fn launch(space: &AnySpace, n: usize) -> Result<Micros> {
    let mut a = vector::<f64>(space, 0, n)?;
    let mut launches = 0;
    let micros = time_queued(space, QUEUED_LAUNCHES, || {
        launches += 1;
        space.parallel_for("increment", 0..n, kernel!(|i| a[i] += 1.0))
    })?;
    check_incremented(&Probes::of_vector(space, &a)?, launches)?;
    Ok(micros)
}

fn peer_launch(n: usize, increment: fn(&mut [f64])) -> Result<Micros> {
    let (mut a, mut launches) = (host_vector(0, n), 0);
    let micros = time_host(|| {
        launches += 1;
        increment(&mut a);
    });
    check_incremented(&Probes::of_slice(&a), launches)?;
    Ok(micros)
}

fn check_incremented(a: &Probes, launches: u32) -> Result<()> {
    a.check(1e-6, |i| noise(0, i) + f64::from(launches))
}
