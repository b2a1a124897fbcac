//! Draws samples of any distribution, from any generator, on any backend.

use granum::Result;
use granum::prelude::*;
use granum::random::{
    Bernoulli, Exponential, Gamma, Generator, Integers, LogNormal, Normal, Philox4x32, Philox4x64, Poisson, Random,
    Seeded, Sfc64, Standard, Threefry4x32, Uniform, Xoshiro256PlusPlus,
};

/// The number of draws from each stream.
pub(crate) const LENGTH: usize = 96;

/// Draws, with a row for each stream.
pub(crate) type Sample = View<f64, 2>;

/// Room for at least this many draws.
pub(crate) fn sample_of(space: &AnySpace, draws: usize) -> Result<OwnedView<f64, 2>> {
    Sample::zeros(space, "sample", [draws.div_ceil(LENGTH), LENGTH])
}

/// The distributions that come in both precisions.
#[derive(Clone, Copy, DeviceType)]
pub(crate) enum Continuous<T: Real> {
    Uniform(Uniform<T>),
    Normal(Normal<T>),
    Exponential(Exponential<T>),
    LogNormal(LogNormal<T>),
    Gamma(Gamma<T>),
}

#[device]
impl<T: Real> Continuous<T> {
    fn value<G: Generator>(&self, rng: &mut G) -> T {
        match self {
            Self::Uniform(distribution) => rng.draw(distribution),
            Self::Normal(distribution) => rng.draw(distribution),
            Self::Exponential(distribution) => rng.draw(distribution),
            Self::LogNormal(distribution) => rng.draw(distribution),
            Self::Gamma(distribution) => rng.draw(distribution),
        }
    }
}

/// What to draw. As a value and not a type, it needs only one kernel for each generator.
#[derive(Clone, Copy, DeviceType)]
pub(crate) enum Draw {
    /// `uniform::<f64>()`.
    Unit,
    /// 32 bits, as a fraction.
    Word,
    /// The lowest 32 of 64 bits, in reverse, as a fraction.
    LowBits,
    Narrow(Continuous<f32>),
    Wide(Continuous<f64>),
    Integer(Integers<i32>),
    /// The remainder by 3 of a long integer.
    Residue(Integers<u64>),
    Bernoulli(Bernoulli),
    Poisson(Poisson),
}

#[device]
impl Draw {
    fn value<G: Generator>(&self, rng: &mut G) -> f64 {
        match self {
            Self::Unit => rng.uniform::<f64>(),
            Self::Word => rng.bits32() as f64 / 4_294_967_296.0,
            Self::LowBits => (rng.bits64() as u32).reverse_bits() as f64 / 4_294_967_296.0,
            Self::Narrow(distribution) => distribution.value(rng) as f64,
            Self::Wide(distribution) => distribution.value(rng),
            Self::Integer(distribution) => rng.draw::<i32, _>(distribution) as f64,
            Self::Residue(distribution) => (rng.draw::<u64, _>(distribution) % 3) as f64,
            Self::Bernoulli(distribution) => rng.draw::<bool, _>(distribution) as u8 as f64,
            Self::Poisson(distribution) => rng.draw::<u64, _>(distribution) as f64,
        }
    }
}

/// A generator, with its type erased.
pub(crate) struct Source {
    pub(crate) name: &'static str,
    pub(crate) draw: fn(&AnySpace, u64, Draw, &mut Sample) -> Result<()>,
    pub(crate) fills: fn(&AnySpace, u64, usize) -> Result<Vec<u64>>,
}

pub(crate) const SOURCES: [Source; 5] = [
    Source::of::<Philox4x32>("Philox4x32"),
    Source::of::<Philox4x64>("Philox4x64"),
    Source::of::<Threefry4x32>("Threefry4x32"),
    Source::of::<Xoshiro256PlusPlus>("Xoshiro256++"),
    Source::of::<Sfc64>("SFC64"),
];

impl Source {
    const fn of<G: Seeded>(name: &'static str) -> Self {
        Self { name, draw: draw::<G>, fills: fills::<G> }
    }
}

pub(crate) fn draw<G: Seeded>(space: &AnySpace, seed: u64, what: Draw, sample: &mut Sample) -> Result<()> {
    let (mut random, streams) = (Random::<G>::at_step(seed, 0), sample.extent(0));
    let kernel = kernel!(rng = random.streams(), row = sample.rows(), |_| {
        for k in 0..LENGTH {
            row[k] = what.value(rng);
        }
    });
    space.parallel_for("draw", 0..streams, kernel)
}

/// The bits of a fill with words and of one with normal numbers. Unlike `draw`, fills vectorise and draw in pairs.
fn fills<G: Seeded>(space: &AnySpace, seed: u64, len: usize) -> Result<Vec<u64>> {
    let mut random = Random::<G>::at_step(seed, 0);
    let mut words = View::<u64, 1>::zeros(space, "words", [len])?;
    let mut normals = View::<f64, 1>::zeros(space, "normals", [len])?;
    random.fill(space, &mut words, Standard)?;
    random.fill(space, &mut normals, Normal::<f64>::standard())?;
    Ok(words.to_vec()?.into_iter().chain(normals.to_vec()?.into_iter().map(f64::to_bits)).collect())
}
