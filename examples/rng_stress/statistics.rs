//! The statistical tests. Kernels do the counting, and the host turns the counts into p-values.

use std::f64::consts::SQRT_2;

use granum::Result;
use granum::prelude::*;
use statrs::distribution::{ChiSquared, ContinuousCDF};
use statrs::function::erf::erfc;

use crate::law::{CELLS, Law};
use crate::source::{LENGTH, Sample};

/// The streams that one iteration counts into a histogram of its own.
const STREAMS_PER_HISTOGRAM: usize = 16;
/// Cells are merged until each expects this many draws, so that Pearson's statistic is close to chi-square.
const LEAST_EXPECTED: f64 = 100.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Test {
    Mean,
    Variance,
    CorrelationAlongStreams,
    CorrelationAcrossStreams,
    KolmogorovSmirnov,
    ChiSquare1D,
    ChiSquare3D,
}

/// The most tests that a sample takes.
pub(crate) const TESTS: usize = 7;

/// For each test, the probability that a perfect sample of `law` looks at least as odd as this one.
pub(crate) fn p_values(space: &AnySpace, sample: &Sample, law: &Law) -> Result<Vec<(Test, f64)>> {
    let mut found = Vec::from(moments_and_correlations(space, sample, law)?);
    let counts = histogram(space, sample, law.span, 1, CELLS)?;
    found.push((Test::KolmogorovSmirnov, kolmogorov_smirnov(&counts, &law.cumulative)));
    found.push((Test::ChiSquare1D, chi_square(&counts, &law.cumulative)));
    if law.is_raw() {
        let side = ((sample.len() as f64 / 3.0 / LEAST_EXPECTED).min(CELLS as f64).cbrt() as usize).max(2);
        let cumulative = Vec::from_iter((1..=side.pow(3)).map(|cells| cells as f64 / side.pow(3) as f64));
        found.push((Test::ChiSquare3D, chi_square(&histogram(space, sample, law.span, 3, side)?, &cumulative)));
    }
    Ok(found)
}

/// Each statistic is a sum of uncorrelated terms with mean 0 and a known variance, and so close to normal.
fn moments_and_correlations(space: &AnySpace, sample: &Sample, law: &Law) -> Result<[(Test, f64); 4]> {
    let (streams, mean, scale) = (sample.extent(0), law.mean, law.deviation.recip());
    let terms = kernel!(|[stream, k]| {
        let standardised = |stream: usize, k: usize| (sample[[stream, k]] - mean) * scale;
        let z = standardised(stream, k);
        let along = if k > 0 { z * standardised(stream, k - 1) } else { 0.0 };
        let across = if stream > 0 { z * standardised(stream - 1, k) } else { 0.0 };
        [z, z * z - 1.0, along, across]
    });
    let [first, second, along, across] = space.parallel_reduce("moments", [0..streams, 0..LENGTH], Sum, terms)?;
    let p = |sum: f64, terms: usize| erfc(sum.abs() / (terms as f64).sqrt() / SQRT_2);
    Ok([
        (Test::Mean, p(first, sample.len())),
        (Test::Variance, p(second / (law.kurtosis - 1.0).sqrt(), sample.len())),
        (Test::CorrelationAlongStreams, p(along, streams * (LENGTH - 1))),
        (Test::CorrelationAcrossStreams, p(across, (streams - 1) * LENGTH)),
    ])
}

/// Counts the points that `axes` successive draws form, in a grid with `side` cells along each axis.
fn histogram(space: &AnySpace, sample: &Sample, span: [f64; 2], axes: usize, side: usize) -> Result<Vec<f64>> {
    let (streams, cells) = (sample.extent(0), side.pow(axes as u32));
    let (low, scale, groups) = (span[0], side as f64 / (span[1] - span[0]), streams.div_ceil(STREAMS_PER_HISTOGRAM));
    let mut partial = View::<u16, 2>::zeros(space, "partial counts", [groups, cells])?;
    let count = kernel!(counts = partial.rows(), |group| {
        for stream in group * STREAMS_PER_HISTOGRAM..streams.min((group + 1) * STREAMS_PER_HISTOGRAM) {
            for point in 0..LENGTH / axes {
                let mut cell = 0;
                for axis in 0..axes {
                    let place = (sample[[stream, point * axes + axis]] - low) * scale;
                    cell = cell * side + (place as usize).min(side - 1);
                }
                counts[cell] += 1;
            }
        }
    });
    space.parallel_for("count", 0..groups, count)?;
    let mut totals = View::<f64, 1>::zeros(space, "counts", [cells])?;
    let add = kernel!(|cell| totals[cell] = (0..groups).map(|group| partial[[group, cell]] as u64).sum::<u64>() as f64);
    space.parallel_for("add counts", 0..cells, add)?;
    totals.to_vec()
}

/// The distance at the edges of the cells, in the bound of Dvoretzky, Kiefer and Wolfowitz with Massart's constant.
/// That holds for any distribution and any number of draws.
fn kolmogorov_smirnov(counts: &[f64], cumulative: &[f64]) -> f64 {
    let (draws, mut below, mut distance) = (counts.iter().sum::<f64>(), 0.0, 0.0f64);
    for (count, expected) in counts.iter().zip(cumulative) {
        below += count;
        distance = distance.max((below / draws - expected).abs());
    }
    (2.0 * (-2.0 * draws * distance * distance).exp()).min(1.0)
}

/// Pearson's test. With many cells, a fit that is too good also fails; with few, an exact fit is likely enough.
fn chi_square(counts: &[f64], cumulative: &[f64]) -> f64 {
    let draws: f64 = counts.iter().sum();
    let (mut statistic, mut cells, mut found, mut before) = (0.0, 0.0, 0.0, 0.0);
    for (k, (count, &upto)) in counts.iter().zip(cumulative).enumerate() {
        let expected = draws * (upto - before);
        found += count;
        if k + 1 == counts.len() || expected.min(draws * (1.0 - upto)) >= LEAST_EXPECTED {
            statistic += (found - expected).powi(2) / expected;
            (cells, found, before) = (cells + 1.0, 0.0, upto);
        }
    }
    let model = ChiSquared::new(cells - 1.0).expect("a sample fills at least two cells");
    if cells > 100.0 { 2.0 * model.sf(statistic).min(model.cdf(statistic)) } else { model.sf(statistic) }
}
