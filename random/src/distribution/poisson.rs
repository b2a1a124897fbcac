//! Poisson numbers.

use std::f64::consts::TAU;

use granum::math::{exp, ln, ln_of_normal};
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
            if let (count, true) = self.trial(generator) {
                return count;
            }
        }
    }

    /// A count, and whether it is accepted.
    #[inline(always)]
    fn trial<G: Generator>(&self, generator: &mut G) -> (f64, bool) {
        let (u, v) = (generator.uniform::<f64>(), positive_unit::<f64, G>(generator));
        let (count, margin, is_sure) = self.candidate(u, v);
        if is_sure || count < 0.0 {
            return (count, is_sure);
        }
        let (is_under, is_certain) = self.estimate(count, margin, v);
        (count, if is_certain { is_under } else { self.is_under(margin, v, || self.probability(count)) })
    }

    /// The full test through logarithms in `f32`, and whether the error of those cannot matter.
    #[inline(always)]
    fn estimate(&self, count: f64, margin: f64, v: f64) -> (bool, bool) {
        let ([a, b, _, height], k, excess) = (self.hat, count as f32, (count - self.mean) as f32);
        let square = margin * margin;
        let level = (v * height * square) as f32 / (a + b * square) as f32;
        let relative = excess * (1.0 / self.mean) as f32;
        let ratio = 1.0 + relative;
        let deviance = k * ln_of_normal(ratio) - excess + self.mean as f32 * (relative - (ratio - 1.0));
        let gap = deviance + 0.5 * ln_of_normal(level * level * (TAU as f32 * k)) + 1.0 / (12.0 * k);
        let is_certain = (count >= LARGE_COUNT) & (level > 1e-15) & (gap.abs() > 1e-3 + 1e-5 * excess.abs());
        (((margin >= 0.013) | (v <= margin)) & (gap < 0.0), is_certain)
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
    const REJECTS: Rejects = Rejects::Often;

    fn sample<G: Generator>(&self, generator: &mut G) -> u64 {
        let count = if self.mean < LARGE_MEAN { self.invert(generator.uniform()) } else { self.reject(generator) };
        count as u64
    }

    /// With one loop for both, a warp waits for its unluckiest thread only once.
    fn sample_pair<G: Generator>(&self, generator: &mut G) -> [u64; 2] {
        if self.mean < LARGE_MEAN {
            return [self.sample(generator), self.sample(generator)];
        }
        let mut first = None;
        loop {
            match (self.trial(generator), first) {
                ((count, true), Some(first)) => return [first, count as u64],
                ((count, true), None) => first = Some(count as u64),
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn attempt<G: Generator>(&self, generator: &mut G) -> (u64, bool) {
        let u = generator.uniform::<f64>();
        let (count, is_right) = if self.mean < LARGE_MEAN {
            self.invert_briefly(u)
        } else {
            let v = positive_unit::<f64, G>(generator);
            let (count, margin, is_sure) = self.candidate(u, v);
            let (is_under, is_certain) = self.estimate(count, margin, v);
            (count, is_sure | is_under & is_certain)
        };
        // A right count is a whole number below 2^52. Unlike a cast, this sum vectorises.
        ((count + (1u64 << 52) as f64).to_bits() & ((1 << 52) - 1), is_right)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Random, Sfc64};

    #[test]
    fn a_certain_estimate_agrees_with_the_full_test() {
        let mut generator = Random::<Sfc64>::at_step(1, 0).streams().stream(0);
        for mean in [10.0, 17.3, 90.0, 1234.5, 3e5, 7e7, 1e10, MAX_MEAN] {
            let (poisson, mut certain) = (Poisson::new(mean).unwrap(), 0);
            for _ in 0..20_000 {
                let (count, margin, _) = poisson.candidate(generator.uniform(), 1.0);
                let ([a, b, _, height], chance) = (poisson.hat, poisson.probability(count.max(0.0)));
                // Values close to the threshold on either side, down to one part in a million.
                let off = (generator.uniform::<f64>() - 0.5) * 1e-6f64.powf(generator.uniform());
                let v = (chance * (a / (margin * margin) + b) / height * (1.0 + 8.0 * off)).clamp(1e-16, 1.0);
                let (is_under, is_certain) = poisson.estimate(count, margin, v);
                assert!(!is_certain || is_under == poisson.is_under(margin, v, || chance), "{mean}, {count}, {v}");
                certain += usize::from(is_certain);
            }
            assert!(certain > 50, "only {certain} estimates are certain for {mean}");
        }
    }
}
