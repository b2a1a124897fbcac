//! Random numbers that favour the edges of each type, for literals and for inputs.

use fastrand::Rng;

/// An integer of this width, in the low bits. `mild` of four are so small that arithmetic on them rarely overflows.
pub(crate) fn integer(random: &mut Rng, bits: u32, mild: u8) -> u128 {
    if random.u8(..4) < mild {
        return random.u128(1..12);
    }
    let nearby = random.i128(-1..=1).cast_unsigned();
    let magnitude = match random.u8(..8) {
        0 => random.u128(..3),
        1 | 2 => (1u128 << (bits - 1)).wrapping_add(nearby),
        3 => (1u128 << random.u32(..bits)).wrapping_add(nearby),
        4 => (1u128 << (bits / 2 - random.u32(..2))).wrapping_add(nearby),
        // Halfway between two floats.
        5 => ((1u128 << [24, 53][random.usize(..2)] | random.u128(..2) << 1 | 1) << random.u32(..bits))
            .wrapping_add(nearby),
        6 => random.u128(..) >> (128 - bits) >> random.u32(..bits),
        _ => random.u128(..),
    };
    (if random.u8(..3) == 0 { magnitude.wrapping_neg() } else { magnitude }) & u128::MAX >> (128 - bits)
}

/// A function like [`integer`] for a float type.
macro_rules! real {
    ($name:ident, $t:ident, $bits:ident) => {
        pub(crate) fn $name(random: &mut Rng, mild: u8) -> $t {
            const SPECIAL: [$t; 8] = [0.0, 0.0, 0.5, 1.0, $t::INFINITY, $t::NAN, $t::MAX, $t::MIN_POSITIVE];
            if random.u8(..4) < mild {
                return (random.f64() * 20.0 - 6.0) as $t;
            }
            let edge = match random.u8(..8) {
                0..3 => SPECIAL[random.usize(..SPECIAL.len())],
                3 => $t::from_bits(random.$bits(..1 << ($t::MANTISSA_DIGITS - 1)) >> random.u32(..$t::MANTISSA_DIGITS)),
                4 => integer(random, 32, 2) as $t + 0.5,
                // The limits of casts to integers.
                5 => {
                    (1u128 << ((8 << random.u32(..5)) - 1)) as $t * $t::from(random.u8(1..=2))
                        - $t::from(random.u8(..2))
                }
                6 => integer(random, 128, 0) as $t,
                _ => $t::from_bits(random.$bits(..)),
            };
            let value = [edge, edge, edge, edge.next_down(), edge.next_up()][random.usize(..5)];
            if random.bool() { -value } else { value }
        }
    };
}
real!(narrow, f32, u32);
real!(wide, f64, u64);
