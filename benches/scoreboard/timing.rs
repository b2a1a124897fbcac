//! How everything is timed. `baselines/harness.hpp` applies the same rules to the C++ and CUDA peers.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use granum::prelude::*;

/// A time per call, in microseconds.
pub(crate) type Micros = f64;

/// A sample makes enough calls to last this long, so that the clock's own cost does not count.
const SHORTEST_SAMPLE: Duration = Duration::from_micros(100);
const WARM_UP: Duration = Duration::from_millis(20);
/// Sampling ends after this time, or at `MOST_SAMPLES`, but not before `FEWEST_SAMPLES`.
const BUDGET: Duration = Duration::from_millis(50);
const FEWEST_SAMPLES: usize = 5;
const MOST_SAMPLES: usize = 201;

/// Times `work` on `space`, up to a fence.
pub(crate) fn time(space: &AnySpace, work: impl FnMut() -> granum::Result<()>) -> Result<Micros> {
    time_queued(space, 1, work)
}

/// Times `work` on `space`, with at least `batch` calls ahead of each fence.
pub(crate) fn time_queued(space: &AnySpace, batch: usize, work: impl FnMut() -> granum::Result<()>) -> Result<Micros> {
    Ok(measure(batch, work, || space.fence())?)
}

/// Times host code.
pub(crate) fn time_host(mut work: impl FnMut()) -> Micros {
    // A call through `black_box` cannot be merged with the one before it.
    let call = || {
        std::hint::black_box(&mut work)();
        Ok::<(), std::convert::Infallible>(())
    };
    let Ok(micros) = measure(1, call, || Ok(()));
    micros
}

/// Times `work` that spoils its input, less the time to make that. It gets the number of a round, and whether to go on
/// once it has made the input. Also gives the last round.
pub(crate) fn time_fresh(
    space: &AnySpace,
    mut work: impl FnMut(u64, bool) -> granum::Result<()>,
) -> Result<(Micros, u64)> {
    let (making, mut round) = (time(space, || work(0, false))?, 0);
    let both = time(space, || {
        round += 1;
        work(round, true)
    })?;
    Ok((both - making, round))
}

/// The same for host code.
pub(crate) fn time_host_fresh(mut work: impl FnMut(u64, bool)) -> Micros {
    let (making, mut round) = (time_host(|| work(0, false)), 0);
    time_host(|| {
        round += 1;
        work(round, true);
    }) - making
}

/// Waits until worker threads that spin for more work have gone to sleep.
pub(crate) fn settle() {
    thread::sleep(Duration::from_millis(10));
}

/// The middle of `values`, which must not be empty.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

fn measure<E>(
    mut batch: usize,
    mut work: impl FnMut() -> Result<(), E>,
    fence: impl Fn() -> Result<(), E>,
) -> Result<Micros, E> {
    let mut sample = |batch: usize| {
        let start = Instant::now();
        (0..batch).try_for_each(|_| work())?;
        fence()?;
        Ok(start.elapsed())
    };

    settle();
    // The first call may compile a kernel and fault pages in, so the warm-up starts after it.
    sample(batch)?;
    let start = Instant::now();
    while start.elapsed() < WARM_UP {
        if sample(batch)? < SHORTEST_SAMPLE {
            batch *= 2;
        }
    }

    let mut samples = Vec::with_capacity(MOST_SAMPLES);
    let start = Instant::now();
    while samples.len() < FEWEST_SAMPLES || (samples.len() < MOST_SAMPLES && start.elapsed() < BUDGET) {
        samples.push(sample(batch)?.as_secs_f64() * 1e6 / batch as f64);
    }
    Ok(median(samples))
}
