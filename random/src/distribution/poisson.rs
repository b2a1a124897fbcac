//! Poisson numbers.

use std::f64::consts::TAU;

use granum::math::{exp, ln};
use granum::prelude::*;
use granum::unrolled;

use super::Rejects;
use super::invalid::Parameters;
use super::uniform::positive_unit;
use crate::{Distribution, Generator, InvalidParameter};

/// Beyond this mean, an `f64` has too few digits after the point to round fairly to a count.
pub(super) const MAX_MEAN: f64 = 1e12;
/// The least mean for which the rejection method holds.
const LARGE_MEAN: f64 = 10.0;
/// The least count for which Stirling's series is exact enough.
const LARGE_COUNT: f64 = 16.0;

/// The number of events in a time, when they come at a constant rate.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Poisson {
    mean: f64,
    /// For a small mean, the probability of no event.
    none: f64,
    /// For a large mean, the constants that `reject` has from its paper as a, b, v_r and 1/alpha.
    hat: [f64; 4],
}

#[device]
impl Poisson {
    /// Fails unless the mean is from 0 to 10^12.
    pub fn new(mean: f64) -> Result<Self, InvalidParameter> {
        Parameters::Poisson(mean).require(0.0 <= mean && mean <= MAX_MEAN)?;
        if mean < LARGE_MEAN {
            return Ok(Self { mean, none: exp(-mean), hat: [0.0; 4] });
        }
        let b = 0.931 + 2.53 * mean.sqrt();
        Ok(Self {
            mean,
            none: 0.0,
            hat: [0.02483 * b - 0.059, b, 0.9277 - 3.6224 / (b - 2.0), 1.1239 + 1.1328 / (b - 3.4)],
        })
    }

    /// The first count whose cumulative probability exceeds `u`, or at which rounding stops that from growing.
    fn invert(&self, u: f64) -> f64 {
        let (mut count, mut term, mut below) = (0.0, self.none, 0.0);
        while below + term <= u && below + term > below {
            below += term;
            count += 1.0;
            term *= self.mean / count;
        }
        count
    }

    /// The same without a loop, and whether the count is small enough for that.
    #[inline(always)]
    fn invert_briefly(&self, u: f64) -> (f64, bool) {
        let (mut count, mut term, mut below) = (0.0, self.none, 0.0);
        unrolled::<24>(|k| {
            below += term;
            count += if below <= u { 1.0 } else { 0.0 };
            term *= self.mean / (k + 1) as f64;
        });
        (count, below > u)
    }

    /// PTRS, with its constants: Hörmann, "The Transformed Rejection Method for Generating Poisson Random Variables",
    /// Insurance: Mathematics and Economics 12(1), 1993.
    fn reject<G: Generator>(&self, generator: &mut G) -> f64 {
        loop {
            let (u, v) = (generator.uniform::<f64>(), positive_unit::<f64, G>(generator));
            let (count, margin, is_sure) = self.candidate(u, v);
            if is_sure {
                return count;
            }
            if count >= 0.0 && self.is_under(margin, v, || self.probability(count)) {
                return count;
            }
        }
    }

    /// The full test of a candidate.
    #[inline(always)]
    fn is_under(&self, margin: f64, v: f64, probability: impl Fn() -> f64) -> bool {
        let [a, b, _, height] = self.hat;
        (margin >= 0.013 || v <= margin) && v * (height / (a / (margin * margin) + b)) <= probability()
    }

    /// A count, the distance of `u` from the nearer of 0 and 1, and whether the quick test accepts the count.
    #[inline(always)]
    fn candidate(&self, u: f64, v: f64) -> (f64, f64, bool) {
        let ([a, b, surely, _], u) = (self.hat, u - 0.5);
        let margin = 0.5 - u.abs();
        (((2.0 * a / margin + b) * u + self.mean + 0.43).floor(), margin, (margin >= 0.07) & (v <= surely))
    }

    fn probability(&self, count: f64) -> f64 {
        if count < LARGE_COUNT {
            return (0..count as u32).fold(exp(-self.mean), |term: f64, k| term * (self.mean / (k + 1) as f64));
        }
        self.probability_of_large(count)
    }

    /// Stirling's series, arranged so that its large terms cancel before they are rounded.
    #[inline(always)]
    fn probability_of_large(&self, count: f64) -> f64 {
        let (excess, r) = ((count - self.mean) / self.mean, 1.0 / (count * count));
        let ratio = 1.0 + excess;
        let ln_ratio = ln(ratio) + (excess - (ratio - 1.0)) / ratio;
        let series = (1.0 / 12.0 - r * (1.0 / 360.0 - r * (1.0 / 1260.0 - r / 1680.0))) / count;
        exp(count - self.mean - count * ln_ratio - series) / (TAU * count).sqrt()
    }
}

#[device]
impl Distribution<u64> for Poisson {
    const REJECTS: Rejects = Rejects(true);

    fn sample<G: Generator>(&self, generator: &mut G) -> u64 {
        let count = if self.mean < LARGE_MEAN { self.invert(generator.uniform()) } else { self.reject(generator) };
        count as u64
    }

    #[inline(always)]
    fn attempt<G: Generator>(&self, generator: &mut G) -> (u64, bool) {
        let u = generator.uniform::<f64>();
        let (count, is_right) = if self.mean < LARGE_MEAN {
            self.invert_briefly(u)
        } else {
            let v = positive_unit::<f64, G>(generator);
            let (count, margin, is_sure) = self.candidate(u, v);
            (count, is_sure | (count >= LARGE_COUNT) & self.is_under(margin, v, || self.probability_of_large(count)))
        };
        // A right count is a whole number below 2^52. Unlike a cast, this sum vectorises.
        ((count + (1u64 << 52) as f64).to_bits() & ((1 << 52) - 1), is_right)
    }
}
