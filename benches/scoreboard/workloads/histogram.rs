//! Counting words by their top byte.

use anyhow::{Result, ensure};
use granum::algorithms::histogram;
use granum::prelude::*;

use crate::baselines::histogram::{Counts, parallel, serial};
use crate::inputs::noise;
use crate::timing::{Micros, time, time_host};
use crate::workload::{Sizes, Workload};

pub(super) fn workloads() -> Vec<Workload> {
    vec![
        Workload::new("histogram256", Sizes::VECTOR, top_bytes)
            .serial(|n| peer(n, serial))
            .rayon(|n| peer(n, parallel)),
    ]
}

#[device]
fn word(i: usize) -> u32 {
    ((noise(0, i) + 1.0) * 2_147_483_648.0) as u32
}

fn top_bytes(space: &AnySpace, n: usize) -> Result<Micros> {
    let (mut words, mut counts) = (View::<u32, 1>::zeros(space, "words", [n])?, View::zeros(space, "counts", [256])?);
    space.parallel_for("words", 0..n, kernel!(|i| words[i] = word(i)))?;
    let micros = time(space, || histogram(space, &words, &mut counts, kernel!(|word: u32| (word >> 24) as usize)))?;
    check(&counts.to_vec()?, n).map(|()| micros)
}

fn peer(n: usize, count: fn(&[u32]) -> Counts) -> Result<Micros> {
    let (words, mut counts) = (Vec::from_iter((0..n).map(word)), [0; 256]);
    let micros = time_host(|| counts = count(&words));
    check(&counts, n).map(|()| micros)
}

fn check(counts: &[u32], n: usize) -> Result<()> {
    let mut expected = [0; 256];
    (0..n).for_each(|i| expected[word(i) as usize >> 24] += 1);
    ensure!(counts == expected, "the counts are {counts:?}, expected {expected:?}");
    Ok(())
}
