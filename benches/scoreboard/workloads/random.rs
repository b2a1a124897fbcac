//! Random fills, and Monte Carlo estimates of pi.
//!
//! Every solution draws other numbers, so the checks are statistical, with bounds of six standard deviations.

use std::f64::consts::FRAC_PI_4;

use anyhow::{Result, ensure};
use granum::prelude::*;
use granum::random::{Bernoulli, Distribution, Exponential, Gamma, Integers, LogNormal, Poisson, Sfc64, Uniform};
use granum::unrolled;
use rand_distr::{Distribution as RandDistribution, StandardNormal, StandardUniform};

use crate::backend::Backend;
use crate::baselines::random as peers;
use crate::check::Probes;
use crate::timing::{Micros, time, time_host};
use crate::workload::{GranumRun, PeerRun, Sizes, Workload};

const SEED: u64 = 2011;
/// The points that one index of `mc_pi_64` throws.
const THROWS: usize = 64;

/// The mean and the variance of a distribution.
type Moments = (f64, f64);
const WORDS: Moments = (2_147_483_647.5, u64::MAX as f64 / 12.0);
const UNIFORM: Moments = (0.5, 1.0 / 12.0);
const NORMAL: Moments = (0.0, 1.0);

pub(super) fn workloads() -> Vec<Workload> {
    let row = |name, sizes, granum: GranumRun, serial_name, serial: PeerRun, rayon: PeerRun| {
        Workload::new(name, sizes, granum).peer(serial_name, Backend::Serial, serial).rayon(rayon)
    };
    /// A distribution beside that of `rand_distr` with the same name.
    macro_rules! distribution {
        ($name:literal, $ty:ty, $ours:expr, $theirs:expr, $moments:expr) => {
            row(
                $name,
                Sizes { cpu: &[1_000_003], gpu: &[60_000_011], ..Sizes::VECTOR },
                |space, n| fill::<$ty>(space, n, $ours?, $moments),
                "rand_distr",
                |n| peer_fill(n, peers::fill, $theirs?, $moments),
                |n| peer_fill(n, peers::parallel_fill, $theirs?, $moments),
            )
        };
    }
    vec![
        distribution!(
            "fill_integers",
            u32,
            Integers::new(0..1000),
            rand_distr::Uniform::new(0u32, 1000),
            (499.5, 83_333.25)
        ),
        distribution!(
            "fill_range_f32",
            f32,
            Uniform::new(1f32..3.0),
            rand_distr::Uniform::new(1f32, 3.0),
            (2.0, 1.0 / 3.0)
        ),
        distribution!("fill_normal_f32", f32, Normal::new(1f32, 2.0), rand_distr::Normal::new(1f32, 2.0), (1.0, 4.0)),
        distribution!("fill_bernoulli", bool, Bernoulli::new(0.3), rand_distr::Bernoulli::new(0.3), (0.3, 0.21)),
        distribution!("fill_exponential", f64, Exponential::new(2.0), rand_distr::Exp::new(2f64), (0.5, 0.25)),
        distribution!(
            "fill_log_normal",
            f64,
            LogNormal::new(0.0, 0.25),
            rand_distr::LogNormal::new(0f64, 0.25),
            (1.031_743, 0.068_654)
        ),
        distribution!("fill_gamma", f64, Gamma::new(2.5, 2.0), rand_distr::Gamma::new(2.5f64, 2.0), (5.0, 10.0)),
        distribution!("fill_poisson_4", u64, Poisson::new(4.0), rand_distr::Poisson::new(4f64), (4.0, 4.0)),
        distribution!("fill_poisson_90", u64, Poisson::new(90.0), rand_distr::Poisson::new(90f64), (90.0, 90.0)),
        row(
            "fill_u32",
            Sizes::VECTOR,
            |space, n| fill::<u32>(space, n, Standard, WORDS),
            "rand_xoshiro",
            |n| peer_fill::<u32, _>(n, peers::fill, StandardUniform, WORDS),
            |n| peer_fill::<u32, _>(n, peers::parallel_fill, StandardUniform, WORDS),
        ),
        row(
            "fill_uniform_f64",
            Sizes::VECTOR,
            |space, n| fill::<f64>(space, n, Standard, UNIFORM),
            "rand_xoshiro",
            |n| peer_fill::<f64, _>(n, peers::fill, StandardUniform, UNIFORM),
            |n| peer_fill::<f64, _>(n, peers::parallel_fill, StandardUniform, UNIFORM),
        ),
        row(
            "fill_normal_f64",
            Sizes::VECTOR,
            |space, n| fill::<f64>(space, n, Normal::standard(), NORMAL),
            "rand_distr",
            |n| peer_fill::<f64, _>(n, peers::fill, StandardNormal, NORMAL),
            |n| peer_fill::<f64, _>(n, peers::parallel_fill, StandardNormal, NORMAL),
        ),
        row(
            "mc_pi",
            Sizes::VECTOR,
            mc_pi,
            "rand_xoshiro",
            |n| peer_pi(n, peers::hits),
            |n| peer_pi(n, peers::parallel_hits),
        ),
        row(
            "mc_pi_64",
            Sizes { limits: (THROWS, usize::MAX), ..Sizes::VECTOR },
            mc_pi_64,
            "rand_xoshiro",
            |n| peer_pi(n / THROWS * THROWS, peers::hits),
            |n| peer_pi(n / THROWS * THROWS, peers::parallel_hits),
        ),
    ]
}

/// What a fill draws.
#[device]
trait Sample: Element {
    fn value(self) -> f64;
}

#[device]
impl Sample for bool {
    fn value(self) -> f64 {
        self as u8 as f64
    }
}

macro_rules! samples {
    ($($ty:ty)*) => {$(
        #[device]
        impl Sample for $ty {
            fn value(self) -> f64 {
                self.cast()
            }
        }
    )*};
}
samples!(u32 u64 f32 f64);

fn fill<T: Sample>(
    space: &AnySpace,
    n: usize,
    distribution: impl Distribution<T> + Copy,
    moments: Moments,
) -> Result<Micros> {
    let (mut x, mut random) = (View::<T, 1>::zeros(space, "x", [n])?, Random::new(SEED));
    let micros = time(space, || random.fill(space, &mut x, distribution))?;
    let mut values = View::<f64, 1>::zeros(space, "values", [n])?;
    space.parallel_for("values", 0..n, kernel!(|i| values[i] = x[i].value()))?;
    Probes::of_vector(space, &values)?.check_moments(moments)?;
    Ok(micros)
}

fn peer_fill<T: Copy + Default + Into<f64>, D: RandDistribution<T> + Copy>(
    n: usize,
    fill: fn(&mut [T], D, u64),
    distribution: D,
    moments: Moments,
) -> Result<Micros> {
    let (mut x, mut seed) = (vec![T::default(); n], SEED);
    let micros = time_host(|| {
        seed += 1;
        fill(&mut x, distribution, seed);
    });
    Probes::of_slice(&x).check_moments(moments)?;
    Ok(micros)
}

/// Whether a point of the unit square falls within the unit circle.
#[device]
fn hit(rng: &mut impl Generator) -> bool {
    let (x, y) = (rng.uniform::<f64>(), rng.uniform::<f64>());
    x * x + y * y < 1.0
}

fn mc_pi(space: &AnySpace, n: usize) -> Result<Micros> {
    let (mut random, mut hits) = (Random::new(SEED), 0);
    let micros = time(space, || {
        hits = space.parallel_reduce("mc_pi", 0..n, Sum, kernel!(rng = random.streams(), |_| hit(rng) as u64))?;
        Ok(())
    })?;
    check_hits(hits, n)?;
    Ok(micros)
}

fn mc_pi_64(space: &AnySpace, n: usize) -> Result<Micros> {
    let (mut random, mut hits) = (Random::<Sfc64>::at_step(SEED, 0), 0);
    let micros = time(space, || {
        let throws = kernel!(rng = random.streams(), |_| {
            let mut count = 0u32;
            unrolled::<THROWS>(|_| count += hit(rng) as u32);
            count as u64
        });
        hits = space.parallel_reduce("mc_pi_64", 0..n / THROWS, Sum, throws)?;
        Ok(())
    })?;
    check_hits(hits, n / THROWS * THROWS)?;
    Ok(micros)
}

fn peer_pi(n: usize, count: fn(usize, u64) -> u64) -> Result<Micros> {
    let (mut hits, mut seed) = (0, SEED);
    let micros = time_host(|| {
        seed += 1;
        hits = std::hint::black_box(count(n, seed));
    });
    check_hits(hits, n)?;
    Ok(micros)
}

fn check_hits(hits: u64, n: usize) -> Result<()> {
    let expected = FRAC_PI_4 * n as f64;
    let close = (hits as f64 - expected).abs() <= 6.0 * (expected * (1.0 - FRAC_PI_4)).sqrt();
    ensure!(close, "{hits} of {n} points hit, expected about {expected:.0}");
    Ok(())
}
