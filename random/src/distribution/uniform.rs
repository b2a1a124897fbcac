//! Uniform bits, floats and integers, and coin flips.

use std::ops::Range;

use granum::prelude::*;

use super::Rejects;
use super::invalid::Parameters;
use crate::rounds::wide_product;
use crate::{Distribution, Generator, InvalidParameter};

/// 2^-32 and 2^-64.
const NARROW_UNIT: f64 = 1.0 / (1u64 << 32) as f64;
const WIDE_UNIT: f64 = NARROW_UNIT * NARROW_UNIT;

/// A multiple of 2^-24 or 2^-53 in [0, 1). Clearing the low bits makes the conversion exact.
#[device]
pub(crate) fn half_open_unit<T: Real, G: Generator>(generator: &mut G) -> T {
    if const { size_of::<T>() == 4 } {
        (generator.bits32() & !0xff).cast::<T>() * T::of(NARROW_UNIT)
    } else {
        (generator.bits64() & !0x7ff).cast::<T>() * T::of(WIDE_UNIT)
    }
}

/// A number in (0, 1] for a logarithm. It keeps all the bits of a small value, which decide how far a tail reaches.
#[device]
pub(super) fn positive_unit<T: Real, G: Generator>(generator: &mut G) -> T {
    if const { size_of::<T>() == 4 } {
        (generator.bits32() | 1).cast::<T>() * T::of(NARROW_UNIT)
    } else {
        (generator.bits64() | 1).cast::<T>() * T::of(WIDE_UNIT)
    }
}

/// Every value of an integer type or of `bool` alike, and for floats [`Generator::uniform`].
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Standard;

macro_rules! standard {
    ($(|$generator:ident| $value:expr => $($t:ty)*;)*) => {$($(
        #[device]
        impl Distribution<$t> for Standard {
            fn sample<G: Generator>(&self, $generator: &mut G) -> $t {
                $value as $t
            }
        }
    )*)*};
}
standard! {
    |generator| generator.bits32() => u8 i8 u16 i16 u32 i32;
    |generator| generator.bits64() => u64 i64 usize isize;
    |generator| (generator.bits32() >> 31 == 1) => bool;
    |generator| generator.uniform::<f32>() => f32;
    |generator| generator.uniform::<f64>() => f64;
}

/// Floats spread evenly over a range, and never equal to its end.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Uniform<T: Real> {
    start: T,
    width: T,
    /// The greatest number below the end.
    last: T,
}

#[device]
impl<T: Real> Uniform<T> {
    /// Fails unless the range has a positive and finite width.
    pub fn new(range: Range<T>) -> Result<Self, InvalidParameter> {
        let width = range.end - range.start;
        Parameters::Uniform(range.start.cast(), range.end.cast()).require(width > T::ZERO && width.is_finite())?;
        Ok(Self { start: range.start, width, last: range.end.next_down() })
    }
}

#[device]
impl<T: Real> Distribution<T> for Uniform<T> {
    fn sample<G: Generator>(&self, generator: &mut G) -> T {
        let value = self.start + self.width * generator.uniform::<T>();
        if value < self.last { value } else { self.last }
    }
}

/// Integers of a range, each exactly as likely as any other. The type has at most 64 bits.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Integers<T: Int> {
    first: T,
    /// One less than the number of values.
    span: u64,
}

#[device]
impl<T: Int> Integers<T> {
    /// Fails if the range is empty.
    pub fn new(range: Range<T>) -> Result<Self, InvalidParameter> {
        Self::parameters(range.start, range.end, false).require(range.start < range.end)?;
        Ok(Self::between(range.start, range.end - T::ONE))
    }

    /// The integers `first..=last`, which may be all of their type. Fails if there is none.
    pub fn inclusive(first: T, last: T) -> Result<Self, InvalidParameter> {
        Self::parameters(first, last, true).require(first <= last)?;
        Ok(Self::between(first, last))
    }

    fn parameters(start: T, end: T, inclusive: bool) -> Parameters {
        Parameters::Integers { start: start.cast(), end: end.cast(), signed: T::SIGNED, inclusive }
    }

    pub(crate) fn between(first: T, last: T) -> Self {
        const { assert!(T::BITS <= 64, "random integers have at most 64 bits") };
        Self { first, span: last.cast::<u64>().wrapping_sub(first.cast()) }
    }

    fn is_narrow(&self) -> bool {
        T::BITS <= 32 || self.span <= u32::MAX as u64
    }

    /// The low and the high half of a fresh word times the number of values, if that is narrow.
    #[inline(always)]
    fn narrow_product<G: Generator>(&self, generator: &mut G) -> (u32, u32) {
        let word = generator.bits32() as u64;
        let product = word * (self.span as u32 as u64) + word;
        (product as u32, (product >> 32) as u32)
    }
}

/// A number up to `span`, from `product`, which multiplies a fresh word by `span + 1` and gives the low and the high
/// half. Lemire, "Fast Random Integer Generation in an Interval", ACM TOMACS 29(1), 2019.
#[device]
fn up_to<W: Int>(span: W, mut product: impl FnMut() -> (W, W)) -> W {
    loop {
        let (low, high) = product();
        // The remainder is 2^BITS modulo the number of values, and is needed so rarely that its cost is no matter.
        if low > span || span == W::GREATEST || low >= !span % (span + W::ONE) {
            return high;
        }
    }
}

#[device]
impl<T: Int> Distribution<T> for Integers<T> {
    const REJECTS: Rejects = Rejects::Rarely;

    fn sample<G: Generator>(&self, generator: &mut G) -> T {
        let span = self.span;
        let offset = if self.is_narrow() {
            up_to(span as u32, || self.narrow_product(generator)) as u64
        } else {
            up_to(span, || {
                let bits = generator.bits64();
                if span == u64::MAX { (0, bits) } else { wide_product(bits, span + 1) }
            })
        };
        self.first.wrapping_add(offset.cast())
    }

    #[inline(always)]
    fn attempt<G: Generator>(&self, generator: &mut G) -> (T, bool) {
        let (low, high) = self.narrow_product(generator);
        (self.first.wrapping_add(high.cast()), self.is_narrow() & (low > self.span as u32))
    }
}

/// `true` with a given probability.
#[derive(Clone, Copy, Debug, DeviceType)]
pub struct Bernoulli {
    probability: f64,
}

#[device]
impl Bernoulli {
    /// Fails unless the probability is from 0 to 1.
    pub fn new(probability: f64) -> Result<Self, InvalidParameter> {
        Parameters::Bernoulli(probability).require(0.0 <= probability && probability <= 1.0)?;
        Ok(Self { probability })
    }
}

#[device]
impl Distribution<bool> for Bernoulli {
    fn sample<G: Generator>(&self, generator: &mut G) -> bool {
        generator.uniform::<f64>() < self.probability
    }
}
