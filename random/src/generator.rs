//! What every generator can do.

use std::ops::Range;

use granum::prelude::*;

use crate::distribution::{half_open_unit, normal_pair};
use crate::{Distribution, Integers};

/// A sequence of random bits, from which kernels and the host draw numbers.
///
/// The library's generators are not `Copy`, since a copy would repeat the numbers of its original.
#[device]
pub trait Generator: DeviceType + Sized {
    /// The next 32 bits.
    fn bits32(&mut self) -> u32;

    /// The next 64 bits.
    fn bits64(&mut self) -> u64;

    /// A number from 0 up to but excluding 1, with as many random bits as `T` has digits.
    fn uniform<T: Real>(&mut self) -> T {
        half_open_unit(self)
    }

    /// A normal number with mean 0 and standard deviation 1.
    fn normal<T: Real>(&mut self) -> T {
        normal_pair::<T, Self>(self)[0]
    }

    /// Two independent numbers like that of [`normal`](Self::normal), for the cost of one.
    fn normal_pair<T: Real>(&mut self) -> [T; 2] {
        normal_pair(self)
    }

    /// An integer of `range`, without bias. An empty range is a fault.
    #[track_caller]
    fn range<T: Int>(&mut self, range: Range<T>) -> T {
        let (start, end) = (range.start, range.end);
        assert!(start < end, "cannot draw an integer from the empty range {start}..{end}");
        Integers::between(start, end - T::ONE).sample(self)
    }

    /// A value of any distribution.
    fn draw<T: Element, D: Distribution<T>>(&mut self, distribution: &D) -> T {
        distribution.sample(self)
    }
}

/// A generator with 2^64 independent streams for each seed.
#[device]
pub trait Seeded: Generator + 'static {
    /// The start of a stream. Every seed and every stream is as good as any other.
    fn new(seed: u64, stream: u64) -> Self;
}
