//! The random workloads with `rand_xoshiro` and `rand_distr`: one generator for a loop, and one for each task of rayon.

use rand_distr::{Distribution, StandardUniform};
use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::SeedableRng;
use rayon::prelude::*;

/// The draws of a task, which make the cost of seeding its generator small.
const TASK: usize = 4096;

fn task_seed(seed: u64, task: usize) -> u64 {
    (seed << 32) + task as u64
}

/// Sets each element to a value of `distribution`.
pub(crate) fn fill<T, D: Distribution<T>>(x: &mut [T], distribution: D, seed: u64) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    for x in x {
        *x = distribution.sample(&mut rng);
    }
}

/// Like [`fill`], on all cores.
pub(crate) fn parallel_fill<T: Send, D: Distribution<T> + Sync>(x: &mut [T], distribution: D, seed: u64) {
    x.par_chunks_mut(TASK).enumerate().for_each(|(task, x)| fill(x, &distribution, task_seed(seed, task)));
}

/// How many of `n` points of the unit square fall within the unit circle.
pub(crate) fn hits(n: usize, seed: u64) -> u64 {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let points = StandardUniform.sample_iter(&mut rng).take(n);
    points.map(|(x, y): (f64, f64)| u64::from(x * x + y * y < 1.0)).sum()
}

/// Like [`hits`], on all cores.
pub(crate) fn parallel_hits(n: usize, seed: u64) -> u64 {
    (0..n.div_ceil(TASK)).into_par_iter().map(|task| hits(TASK.min(n - task * TASK), task_seed(seed, task))).sum()
}
