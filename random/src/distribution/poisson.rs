//! Poisson numbers.

use std::f64::consts::TAU;

use granum::math::{exp, ln};
use granum::prelude::*;

use super::invalid::Parameters;
use super::uniform::positive_unit;
use crate::{Distribution, Generator, InvalidParameter};

/// Beyond this mean, an `f64` has too few digits after the point to round fairly to a count.
pub(super) const MAX_MEAN: f64 = 1e12;
/// The least mean for which the rejection method holds.
const LARGE_MEAN: f64 = 10.0;

/// The number of events in a time, when they come at a constant rate.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Poisson {
    mean: f64,
}

#[device]
impl Poisson {
    /// Fails unless the mean is from 0 to 10^12.
    pub fn new(mean: f64) -> Result<Self, InvalidParameter> {
        Parameters::Poisson(mean).require(0.0 <= mean && mean <= MAX_MEAN)?;
        Ok(Self { mean })
    }

    /// The first count whose cumulative probability exceeds `u`, or at which rounding stops that from growing.
    fn invert(&self, u: f64) -> f64 {
        let (mut count, mut term, mut below) = (0.0, exp(-self.mean), 0.0);
        while below + term <= u && below + term > below {
            below += term;
            count += 1.0;
            term *= self.mean / count;
        }
        count
    }

    /// PTRS, with its constants: Hörmann, "The Transformed Rejection Method for Generating Poisson Random Variables",
    /// Insurance: Mathematics and Economics 12(1), 1993.
    fn reject<G: Generator>(&self, generator: &mut G) -> f64 {
        let b = 0.931 + 2.53 * self.mean.sqrt();
        let a = 0.02483 * b - 0.059;
        loop {
            let (u, v) = (generator.uniform::<f64>() - 0.5, positive_unit::<f64, G>(generator));
            let margin = 0.5 - u.abs();
            let count = ((2.0 * a / margin + b) * u + self.mean + 0.43).floor();
            if margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2.0) {
                return count;
            }
            if count >= 0.0 && (margin >= 0.013 || v <= margin) {
                let hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b);
                if v * hat <= self.probability(count) {
                    return count;
                }
            }
        }
    }

    fn probability(&self, count: f64) -> f64 {
        if count < 16.0 {
            return (0..count as u32).fold(exp(-self.mean), |term: f64, k| term * (self.mean / (k + 1) as f64));
        }
        // Stirling's series, arranged so that its large terms cancel before they are rounded.
        let (excess, r) = ((count - self.mean) / self.mean, 1.0 / (count * count));
        let ratio = 1.0 + excess;
        let ln_ratio = ln(ratio) + (excess - (ratio - 1.0)) / ratio;
        let series = (1.0 / 12.0 - r * (1.0 / 360.0 - r * (1.0 / 1260.0 - r / 1680.0))) / count;
        exp(count - self.mean - count * ln_ratio - series) / (TAU * count).sqrt()
    }
}

#[device]
impl Distribution<u64> for Poisson {
    fn sample<G: Generator>(&self, generator: &mut G) -> u64 {
        let count = if self.mean < LARGE_MEAN { self.invert(generator.uniform()) } else { self.reject(generator) };
        count as u64
    }
}
