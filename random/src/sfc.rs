//! SFC64, the "small fast chaotic" generator of Chris Doty-Humphrey's PractRand.

use granum::prelude::*;

use crate::{Generator, Philox4x32, Seeded};

/// SFC64, which has the cheapest draws of the generators here, and cannot jump. Its counter gives every stream a period
/// of at least 2^64.
#[derive(Clone, Debug, DeviceType)]
pub struct Sfc64 {
    words: [u64; 3],
    counter: u64,
}

#[device]
impl Seeded for Sfc64 {
    fn new(seed: u64, stream: u64) -> Self {
        // Philox is a bijection of its counter, so no two streams start alike, and its words need no warming up.
        let mut philox = Philox4x32::new(seed, stream);
        Self { words: [philox.bits64(), philox.bits64(), philox.bits64()], counter: 1 }
    }
}

#[device]
impl Generator for Sfc64 {
    fn bits32(&mut self) -> u32 {
        (self.bits64() >> 32) as u32
    }

    fn bits64(&mut self) -> u64 {
        let [a, b, c] = self.words;
        let word = a.wrapping_add(b).wrapping_add(self.counter);
        self.words = [b ^ (b >> 11), c.wrapping_mul(9), c.rotate_left(24).wrapping_add(word)];
        self.counter = self.counter.wrapping_add(1);
        word
    }
}
