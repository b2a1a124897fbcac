//! Exponential and gamma numbers.

use granum::math::{exp, ln, ln_of_normal};
use granum::prelude::*;

use super::Rejects;
use super::invalid::Parameters;
use super::uniform::positive_unit;
use crate::{Distribution, Generator, InvalidParameter};

#[device]
fn is_positive_and_finite<T: Real>(x: T) -> bool {
    x > T::ZERO && x.is_finite()
}

/// The time to the next of some events that come at a constant rate.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Exponential<T: Real> {
    mean: T,
}

#[device]
impl<T: Real> Exponential<T> {
    /// Fails unless the rate and its inverse, which is the mean, are positive and finite.
    pub fn new(rate: T) -> Result<Self, InvalidParameter> {
        let mean = rate.recip();
        Parameters::Exponential(rate.cast()).require(is_positive_and_finite(mean))?;
        Ok(Self { mean })
    }
}

#[device]
impl<T: Real> Distribution<T> for Exponential<T> {
    fn sample<G: Generator>(&self, generator: &mut G) -> T {
        self.mean * ln_of_normal(positive_unit::<T, G>(generator)).abs()
    }
}

/// The gamma distribution, whose mean is its shape times its scale.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Gamma<T: Real> {
    shape: T,
    scale: T,
    /// The constants of Marsaglia and Tsang, "A Simple Method for Generating Gamma Variables", ACM TOMS 26(3), 2000.
    /// Its test cancels too many digits for `f32`.
    d: f64,
    c: f64,
}

#[device]
impl<T: Real> Gamma<T> {
    /// Fails unless both parameters are positive and finite.
    pub fn new(shape: T, scale: T) -> Result<Self, InvalidParameter> {
        let valid = is_positive_and_finite(shape) && is_positive_and_finite(scale);
        Parameters::Gamma(shape.cast(), scale.cast()).require(valid)?;
        let d = shape.cast::<f64>() + if shape < T::ONE { 2.0 / 3.0 } else { -1.0 / 3.0 };
        Ok(Self { shape, scale, d, c: 1.0 / (3.0 * d.sqrt()) })
    }

    /// A candidate of scale 1, and whether it is accepted.
    #[inline(always)]
    fn candidate<G: Generator>(&self, generator: &mut G) -> (f64, bool) {
        let (z, u) = (generator.normal::<f64>(), positive_unit::<f64, G>(generator));
        let (root, square) = (1.0 + self.c * z, z * z);
        let v = root * root * root;
        let squeezed = u < 1.0 - 0.0331 * (square * square);
        (self.d * v, v > 0.0 && (squeezed || ln_of_normal(u) < 0.5 * square + self.d * (1.0 - v + ln(v))))
    }

    fn scaled(&self, value: f64) -> T {
        (value * self.scale.cast::<f64>()).cast()
    }
}

#[device]
impl<T: Real> Distribution<T> for Gamma<T> {
    const REJECTS: Rejects = Rejects::Often;

    fn sample<G: Generator>(&self, generator: &mut G) -> T {
        let mut value = loop {
            if let (value, true) = self.candidate(generator) {
                break value;
            }
        };
        if self.shape < T::ONE {
            value *= exp(ln_of_normal(positive_unit::<f64, G>(generator)) / self.shape.cast::<f64>());
        }
        self.scaled(value)
    }

    #[inline(always)]
    fn attempt<G: Generator>(&self, generator: &mut G) -> (T, bool) {
        let (value, accepted) = self.candidate(generator);
        (self.scaled(value), accepted & (self.shape >= T::ONE))
    }
}
