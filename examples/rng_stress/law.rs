//! The distributions under test, each with what theory says of it. The distribution functions come from `statrs`.

use anyhow::Result;
use granum::prelude::*;
use granum::random::{Bernoulli, Exponential, Gamma, Integers, LogNormal, Normal, Poisson, Uniform};
use statrs::distribution::{self as theory, ContinuousCDF, DiscreteCDF};
use statrs::statistics::Distribution as Moments;

use crate::source::{Continuous, Draw};

/// The number of cells in a histogram.
pub(crate) const CELLS: usize = 1024;

/// A distribution and its expected behaviour.
pub(crate) struct Law {
    pub(crate) name: String,
    pub(crate) draw: Draw,
    pub(crate) mean: f64,
    pub(crate) deviation: f64,
    /// The fourth moment of the standardised value.
    pub(crate) kurtosis: f64,
    /// The range of the histogram, whose first and last cells also take what lies beyond.
    pub(crate) span: [f64; 2],
    /// The probability of each cell and all before it.
    pub(crate) cumulative: Vec<f64>,
}

impl Law {
    /// Whether this shows a generator's own bits, as numbers that are uniform from 0 to 1.
    pub(crate) fn is_raw(&self) -> bool {
        matches!(self.draw, Draw::Unit | Draw::Word | Draw::LowBits)
    }

    fn new(
        name: &str,
        draw: Draw,
        model: &impl Moments<f64>,
        kurtosis: f64,
        span: [f64; 2],
        below: impl Fn(f64) -> f64,
    ) -> Self {
        let edges = (1..CELLS).map(|k| span[0] + (span[1] - span[0]) * k as f64 / CELLS as f64);
        let [mean, deviation] = [model.mean(), model.std_dev()].map(|x| x.expect("each law has two moments"));
        Self {
            name: name.into(),
            draw,
            mean,
            deviation,
            kurtosis,
            span,
            cumulative: edges.map(below).chain([1.0]).collect(),
        }
    }

    fn continuous(
        name: &str,
        draw: Draw,
        model: impl Moments<f64> + ContinuousCDF<f64, f64>,
        kurtosis: f64,
        span: [f64; 2],
    ) -> Self {
        Self::new(name, draw, &model, kurtosis, span, |x| model.cdf(x))
    }

    /// A cell for each count from 0.
    fn counting(name: &str, draw: Draw, model: impl Moments<f64> + DiscreteCDF<u64, f64>, kurtosis: f64) -> Self {
        Self::new(name, draw, &model, kurtosis, [-0.5, CELLS as f64 - 0.5], |x| model.cdf(x as u64))
    }

    /// A cell for each of the equally likely integers `first..=last`.
    fn integers(name: &str, draw: Draw, first: i64, last: i64) -> Result<Self> {
        let (model, square) = (theory::DiscreteUniform::new(first, last)?, ((last - first + 1) as f64).powi(2));
        let span = [0.0, CELLS as f64].map(|cell| first as f64 - 0.5 + cell);
        Ok(Self::new(name, draw, &model, 1.8 - 2.4 / (square - 1.0), span, |x| model.cdf(x.floor() as i64)))
    }
}

/// Every distribution, in each precision and with each of its methods.
pub(crate) fn laws() -> Result<Vec<Law>> {
    let unit = theory::Uniform::new(0.0, 1.0)?;
    let raw = [("unit f64", Draw::Unit), ("32 bits", Draw::Word), ("low bits", Draw::LowBits)];
    let mut laws = Vec::from(raw.map(|(name, draw)| Law::continuous(name, draw, unit, 1.8, [0.0, 1.0])));
    laws.extend(continuous(Draw::Narrow)?.chain(continuous(Draw::Wide)?));
    laws.push(Law::integers("integers -3..997", Draw::Integer(Integers::new(-3..997)?), -3, 996)?);
    // Without rejection, half of these would be multiples of 3.
    laws.push(Law::integers("integers 0..3 << 62, modulo 3", Draw::Residue(Integers::new(0..3 << 62)?), 0, 2)?);
    let (p, draw) = (0.3, Draw::Bernoulli(Bernoulli::new(0.3)?));
    laws.push(Law::counting("Bernoulli", draw, theory::Bernoulli::new(p)?, 1.0 / (p * (1.0 - p)) - 3.0));
    for mean in [4.0, 12.0, 600.0] {
        let (name, draw) = (format!("Poisson {mean}"), Draw::Poisson(Poisson::new(mean)?));
        laws.push(Law::counting(&name, draw, theory::Poisson::new(mean)?, 3.0 + 1.0 / mean));
    }
    Ok(laws)
}

fn continuous<T: Real>(wrap: fn(Continuous<T>) -> Draw) -> Result<impl Iterator<Item = Law>> {
    let uniform = wrap(Continuous::Uniform(Uniform::new(T::of(-1.0)..T::of(2.0))?));
    let normal = wrap(Continuous::Normal(Normal::new(T::of(1.0), T::of(2.0))?));
    let exponential = wrap(Continuous::Exponential(Exponential::new(T::of(2.0))?));
    let log_normal = wrap(Continuous::LogNormal(LogNormal::new(T::of(0.5), T::of(0.25))?));
    let w = (0.25f64 * 0.25).exp();
    let log_normal_kurtosis = w.powi(4) + 2.0 * w.powi(3) + 3.0 * w.powi(2) - 3.0;
    let mut laws = vec![
        Law::continuous("uniform", uniform, theory::Uniform::new(-1.0, 2.0)?, 1.8, [-1.0, 2.0]),
        Law::continuous("normal", normal, theory::Normal::new(1.0, 2.0)?, 3.0, [-9.0, 11.0]),
        Law::continuous("exponential", exponential, theory::Exp::new(2.0)?, 9.0, [0.0, 6.0]),
        Law::continuous("log-normal", log_normal, theory::LogNormal::new(0.5, 0.25)?, log_normal_kurtosis, [0.0, 5.0]),
    ];
    for shape in [0.75, 3.5] {
        let (name, draw) = (format!("gamma {shape}"), wrap(Continuous::Gamma(Gamma::new(T::of(shape), T::of(2.0))?)));
        laws.push(Law::continuous(&name, draw, theory::Gamma::new(shape, 0.5)?, 3.0 + 6.0 / shape, [0.0, 36.0]));
    }
    Ok(laws.into_iter().map(|law| Law { name: format!("{} {}", law.name, std::any::type_name::<T>()), ..law }))
}
