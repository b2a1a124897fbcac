//! Xoshiro256++: Blackman and Vigna, "Scrambled Linear Pseudorandom Number Generators", ACM TOMS 47(4), 2021.

use granum::prelude::*;

use crate::{Generator, Philox4x32, Seeded};

/// Xoshiro256++, which costs more than Philox to start and less for each draw: for indices that draw many numbers.
#[derive(Clone, Debug, DeviceType)]
pub struct Xoshiro256PlusPlus {
    state: [u64; 4],
}

/// The coefficients of x^(2^128) modulo the generator's characteristic polynomial.
const JUMP: [u64; 4] = [0x180e_c6d3_3cfd_0aba, 0xd5a6_1266_f0c9_392c, 0xa958_2618_e03f_c9aa, 0x39ab_dc45_29b1_661c];

#[device]
impl Xoshiro256PlusPlus {
    /// The generator with this state, or `None` for all zeros, from which it would give only zeros.
    pub fn from_state(state: [u64; 4]) -> Option<Self> {
        if state[0] | state[1] | state[2] | state[3] == 0 { None } else { Some(Self { state }) }
    }

    /// The state, which a view can keep between launches.
    pub fn state(&self) -> [u64; 4] {
        self.state
    }

    /// Jumps over 2^128 words.
    pub fn jump(&mut self) {
        let mut sum = [0u64; 4];
        for power in 0..256usize {
            if JUMP[power / 64] >> (power % 64) & 1 == 1 {
                sum = std::array::from_fn(|k| sum[k] ^ self.state[k]);
            }
            self.bits64();
        }
        self.state = sum;
    }
}

#[device]
impl Seeded for Xoshiro256PlusPlus {
    fn new(seed: u64, stream: u64) -> Self {
        // Philox is a bijection of its counter, so two blocks cannot both be zero, and no two streams start alike.
        let mut philox = Philox4x32::new(seed, stream);
        Self { state: [philox.bits64(), philox.bits64(), philox.bits64(), philox.bits64()] }
    }
}

#[device]
impl Generator for Xoshiro256PlusPlus {
    fn bits32(&mut self) -> u32 {
        (self.bits64() >> 32) as u32
    }

    fn bits64(&mut self) -> u64 {
        let [a, b, c, d] = self.state;
        self.state = [a ^ b ^ d, a ^ b ^ c, a ^ c ^ (b << 17), (b ^ d).rotate_left(45)];
        a.wrapping_add(d).rotate_left(23).wrapping_add(a)
    }
}
