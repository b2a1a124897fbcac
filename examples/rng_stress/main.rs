//! Tests every generator and distribution statistically, and compares their bits across backends, seed after seed.
//!
//! ```text
//! cargo run --release --example rng_stress -- --repeats 100
//! ```
//!
//! The manual's page on the quality of random numbers describes the tests.

#![forbid(unsafe_code)]

mod law;
mod source;
mod statistics;
#[path = "../support/mod.rs"]
mod support;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::panic::resume_unwind;
use std::process::ExitCode;
use std::thread;

use anyhow::{Result, ensure};
use clap::Parser;
use granum::prelude::*;
use law::{Law, laws};
use source::{SOURCES, Source, sample_of};
use statistics::{TESTS, p_values};
use support::number;

/// The probability that a run fails although the generators are perfect.
const FALSE_ALARM_RATE: f64 = 1e-4;
/// Leaves room for the error of the normal and chi-square approximations far out in their tails.
const MARGIN: f64 = 10.0;

/// Runs statistical tests on every generator and distribution, and compares all backends bit for bit.
#[derive(Parser)]
struct Options {
    /// How many seeds to try
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = positive)]
    repeats: u64,
    /// The seed of the first repeat, which the next ones count on from. By default each takes a new one
    #[arg(long, value_name = "S", value_parser = number)]
    seed: Option<u64>,
    /// The backends to compare, of which the last runs the statistics. By default, all that are present
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    backends: Vec<String>,
}

fn positive(text: &str) -> Result<u64> {
    let count = number(text)?;
    ensure!(count > 0, "choose at least 1");
    Ok(count)
}

/// The draws in each sample.
#[derive(Clone, Copy)]
struct Sizes {
    tested: usize,
    compared: usize,
}

fn main() -> ExitCode {
    match run(&Options::parse(), Sizes { tested: 1 << 22, compared: 1 << 15 }, &mut io::stdout()) {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}

/// Whether all repeats pass.
fn run(options: &Options, sizes: Sizes, out: &mut impl Write) -> Result<bool> {
    let (spaces, laws, repeats) = (spaces(&options.backends)?, laws()?, options.repeats);
    let threshold = FALSE_ALARM_RATE / MARGIN / (repeats as f64 * (samples(&laws, 0).count() * TESTS) as f64);
    writeln!(out, "backends {}", Vec::from_iter(spaces.iter().map(Space::name)).join(", "))?;
    writeln!(out, "a test of {} draws fails at p < {threshold:.1e}", sizes.tested)?;
    let mut passed = 0;
    for repeat in 0..repeats {
        let seed = options.seed.map_or_else(|| RandomState::new().hash_one(repeat), |first| first.wrapping_add(repeat));
        write!(out, "repeat {} seed {seed}: ", repeat + 1)?;
        out.flush()?;
        // A thread for each generator keeps a GPU from waiting for Serial.
        let compare = |source| differences(&spaces, source, &laws, seed, sizes.compared);
        let failures = thread::scope(|scope| -> Result<Vec<String>> {
            let comparisons = Vec::from_iter(SOURCES.iter().map(|source| scope.spawn(move || compare(source))));
            let mut failures = rejections(&spaces[spaces.len() - 1], &laws, seed, sizes.tested, threshold)?;
            for comparison in comparisons {
                failures.extend(comparison.join().unwrap_or_else(|panic| resume_unwind(panic))?);
            }
            Ok(failures)
        })?;
        writeln!(out, "{}", if failures.is_empty() { "passed" } else { "FAILED" })?;
        failures.iter().try_for_each(|failure| writeln!(out, "  {failure}"))?;
        passed += u64::from(failures.is_empty());
    }
    writeln!(out, "{passed}/{repeats} repeats passed")?;
    Ok(passed == repeats)
}

/// The backends with these names, or without names all that are present.
fn spaces(names: &[String]) -> Result<Vec<AnySpace>> {
    let present = |name: &str| name.parse().inspect_err(|error| eprintln!("without {name}: {error}")).ok();
    let spaces: Vec<AnySpace> = match names {
        [] => ["serial", "rayon", "cuda"].into_iter().filter_map(present).collect(),
        _ => names.iter().map(|name| name.parse()).collect::<granum::Result<_>>()?,
    };
    let distinct = HashSet::<_>::from_iter(spaces.iter().map(Space::name));
    ensure!(
        distinct.len() >= 2,
        "cannot compare {distinct:?} alone: name two backends, or turn on the `rayon` feature"
    );
    Ok(spaces)
}

/// The raw bits of every generator, and each other law from one generator, which changes with the seed.
fn samples(laws: &[Law], seed: u64) -> impl Iterator<Item = (&Source, &Law)> {
    laws.iter().enumerate().flat_map(move |(k, law)| {
        let turn = k.wrapping_add(seed as usize) % SOURCES.len();
        if law.is_raw() { &SOURCES[..] } else { &SOURCES[turn..=turn] }.iter().map(move |source| (source, law))
    })
}

/// Describes each test whose p-value is not at least `threshold`.
fn rejections(space: &AnySpace, laws: &[Law], seed: u64, draws: usize, threshold: f64) -> Result<Vec<String>> {
    let (mut sample, mut failures) = (sample_of(space, draws)?, Vec::new());
    for (source, law) in samples(laws, seed) {
        (source.draw)(space, seed, law.draw, &mut sample)?;
        let rejected = p_values(space, &sample, law)?.into_iter().filter(|(_, p)| p.is_nan() || *p < threshold);
        failures.extend(rejected.map(|(test, p)| format!("{}, {}: {test:?} gives p = {p:.1e}", source.name, law.name)));
    }
    Ok(failures)
}

/// Describes each way in which a backend differs from the first.
fn differences(spaces: &[AnySpace], source: &Source, laws: &[Law], seed: u64, draws: usize) -> Result<Vec<String>> {
    let mut failures = Vec::new();
    let mut compare = |what: &str, bits: &dyn Fn(&AnySpace) -> granum::Result<Vec<u64>>| -> Result<()> {
        let expected = bits(&spaces[0])?;
        for space in &spaces[1..] {
            if let Some(k) = bits(space)?.iter().zip(&expected).position(|(a, b)| a != b) {
                let (first, other) = (spaces[0].name(), space.name());
                failures.push(format!("{}, {what}: {first} and {other} differ at value {k}", source.name));
            }
        }
        Ok(())
    };
    compare("fills", &|space| (source.fills)(space, seed, draws + 1))?;
    for law in laws {
        compare(&law.name, &|space| {
            let mut sample = sample_of(space, draws)?;
            (source.draw)(space, seed, law.draw, &mut sample)?;
            Ok(sample.to_vec()?.into_iter().map(f64::to_bits).collect())
        })?;
    }
    Ok(failures)
}
