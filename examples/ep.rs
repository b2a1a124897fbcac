//! EP, the "embarrassingly parallel" kernel of the NAS Parallel Benchmarks (Bailey and others, 1991): normal pairs by
//! the polar method, from one linear congruential sequence into which each iteration jumps.
//!
//! ```text
//! cargo run --release --example ep -- --class S|W|A
//! ```
//!
//! `GRANUM_BACKEND` picks the backend: `serial`, `rayon` or `cuda`. All print the same digits.

#![forbid(unsafe_code)]

use std::process::ExitCode;

use clap::Parser;
use granum::prelude::*;
use granum::{Result, math};

const MULTIPLIER: u64 = 1_220_703_125;
const SEED: u64 = 271_828_183;
const MODULUS: u64 = 1 << 46;
/// The pairs that one iteration tries.
const BATCH: usize = 128;

/// Runs the NAS EP benchmark, and prints the number of accepted pairs, their sums, and their counts in square rings.
#[derive(Parser)]
struct Options {
    /// The size: S, W or A, for 2^24, 2^25 or 2^28 trials
    #[arg(long = "class", value_name = "CLASS", default_value = "S", value_parser = trials_of_class)]
    trials: usize,
}

fn trials_of_class(class: &str) -> Result<usize, &'static str> {
    match class.trim().to_uppercase().as_str() {
        "S" => Ok(1 << 24),
        "W" => Ok(1 << 25),
        "A" => Ok(1 << 28),
        _ => Err("choose S, W or A"),
    }
}

fn main() -> ExitCode {
    let trials = Options::parse().trials;
    match AnySpace::from_env().and_then(|space| tally(&space, trials)) {
        Ok(([sx, sy], rings)) => {
            println!("pairs {}\nsx {sx:.15e}\nsy {sy:.15e}\nrings {rings:?}", rings.iter().sum::<u32>());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// The sums of X and Y, and how many pairs have each integer part of max(|X|, |Y|).
type Tally = ([f64; 2], [u32; 10]);

fn tally(space: &impl Space, trials: usize) -> Result<Tally> {
    space.parallel_reduce("ep", 0..trials / BATCH, (Sum, Sum), kernel!(|number| batch(number)))
}

#[device]
fn batch(number: usize) -> Tally {
    // The modulus divides 2^64, so wrapping products keep the right low bits.
    let mut state = SEED.wrapping_mul(MULTIPLIER.wrapping_pow((2 * BATCH * number) as u32));
    let (mut sums, mut rings) = ([0.0; 2], [0; 10]);
    for _ in 0..BATCH {
        let (a, b) = (next_signed(&mut state), next_signed(&mut state));
        let t = a * a + b * b;
        if t <= 1.0 {
            let scale = (-2.0 * math::ln_of_normal(t) / t).sqrt();
            let (x, y) = (a * scale, b * scale);
            sums = [sums[0] + x, sums[1] + y];
            rings[x.abs().max(y.abs()) as usize] += 1;
        }
    }
    (sums, rings)
}

/// The next number between -1 and 1. It is never 0, since the state is odd.
#[device]
fn next_signed(state: &mut u64) -> f64 {
    *state = state.wrapping_mul(MULTIPLIER) % MODULUS;
    *state as f64 * (2.0 / MODULUS as f64) - 1.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn class_s_has_the_published_answer() -> anyhow::Result<()> {
        let trials = Options::try_parse_from(["ep", "--class", " s "])?.trials;
        let (sums, rings) = tally(&AnySpace::from_env()?, trials)?;
        assert_eq!(rings.iter().sum::<u32>(), 13_176_389);
        for (found, published) in sums.into_iter().zip([-3.24783465203474e3, -6.958407078382297e3]) {
            assert!((found / published - 1.0).abs() < 1e-8, "{found} is not {published}");
        }
        Ok(())
    }

    #[test]
    fn other_classes_are_refused() {
        assert_eq!(trials_of_class("B"), Err("choose S, W or A"));
    }
}
