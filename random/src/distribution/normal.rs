//! Normal and log-normal numbers.

use granum::math::{exp, ln_of_normal, sin_cos_turns};
use granum::prelude::*;

use super::invalid::Parameters;
use super::uniform::positive_unit;
use crate::{Distribution, Generator, InvalidParameter};

/// The method of Box and Muller (1958). Having no branch, it vectorises and keeps a warp together.
#[device]
pub(crate) fn normal_pair<T: Real, G: Generator>(generator: &mut G) -> [T; 2] {
    let radius = (T::of(-2.0) * ln_of_normal(positive_unit::<T, G>(generator))).sqrt();
    let (sin, cos) = sin_cos_turns(generator.uniform::<T>());
    [radius * cos, radius * sin]
}

/// The normal, or Gaussian, distribution.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Normal<T: Real> {
    mean: T,
    deviation: T,
}

#[device]
impl<T: Real> Normal<T> {
    /// Fails unless the mean and the standard deviation are finite, and the deviation is not negative.
    pub fn new(mean: T, deviation: T) -> Result<Self, InvalidParameter> {
        let valid = mean.is_finite() && deviation.is_finite() && deviation >= T::ZERO;
        Parameters::Normal(mean.cast(), deviation.cast()).require(valid)?;
        Ok(Self { mean, deviation })
    }

    /// Mean 0 and standard deviation 1.
    pub fn standard() -> Self {
        Self { mean: T::ZERO, deviation: T::ONE }
    }
}

#[device]
impl<T: Real> Distribution<T> for Normal<T> {
    fn sample<G: Generator>(&self, generator: &mut G) -> T {
        self.sample_pair(generator)[0]
    }

    fn sample_pair<G: Generator>(&self, generator: &mut G) -> [T; 2] {
        let [a, b] = generator.normal_pair::<T>();
        [self.mean + self.deviation * a, self.mean + self.deviation * b]
    }
}

/// Numbers whose logarithm is normal.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct LogNormal<T: Real> {
    logarithm: Normal<T>,
}

#[device]
impl<T: Real> LogNormal<T> {
    /// The mean and the standard deviation are those of the logarithm, as for [`Normal::new`].
    pub fn new(mean: T, deviation: T) -> Result<Self, InvalidParameter> {
        Ok(Self { logarithm: Normal::new(mean, deviation)? })
    }
}

#[device]
impl<T: Real> Distribution<T> for LogNormal<T> {
    fn sample<G: Generator>(&self, generator: &mut G) -> T {
        exp(self.logarithm.sample(generator))
    }

    fn sample_pair<G: Generator>(&self, generator: &mut G) -> [T; 2] {
        let [a, b] = self.logarithm.sample_pair(generator);
        [exp(a), exp(b)]
    }
}
