//! The functions from a counter and a key to a block of four words.
//!
//! Algorithms and constants: Salmon, Moraes, Dror and Shaw, "Parallel Random Numbers: As Easy as 1, 2, 3", SC11.

use granum::math::wide_mul;
use granum::prelude::*;

/// The low and the high half.
#[device]
pub(crate) fn halves(x: u64) -> [u32; 2] {
    [x as u32, (x >> 32) as u32]
}

/// Each word lives in the low half of a `u64`, whose high half is ignored. That is how SIMD units want the operands of
/// a widening product, so a loop over blocks vectorises without shuffles.
#[device]
pub(crate) fn philox4x32(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let mut x = [counter[0] as u64, counter[1] as u64, counter[2] as u64, counter[3] as u64];
    let mut key = key;
    for _ in 0..10 {
        let (p, q) = (wide_mul(x[0] as u32, 0xd251_1f53), wide_mul(x[2] as u32, 0xcd9e_8d57));
        x = [(q >> 32) ^ x[1] ^ key[0] as u64, q, (p >> 32) ^ x[3] ^ key[1] as u64, p];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    [x[0] as u32, x[1] as u32, x[2] as u32, x[3] as u32]
}

/// The low and the high half of a product.
#[device]
pub(crate) fn wide_product(a: u64, b: u64) -> (u64, u64) {
    let product = (a as u128).wrapping_mul(b as u128);
    (product as u64, (product >> 64) as u64)
}

#[device]
pub(crate) fn philox4x64(counter: [u64; 4], key: [u64; 2]) -> [u64; 4] {
    let (mut x, mut key) = (counter, key);
    for _ in 0..10 {
        let (p, q) = (wide_product(x[0], 0xd2e7_470e_e14c_6c93), wide_product(x[2], 0xca5a_8263_9512_1157));
        x = [q.1 ^ x[1] ^ key[0], q.0, p.1 ^ x[3] ^ key[1], p.0];
        key = [key[0].wrapping_add(0x9e37_79b9_7f4a_7c15), key[1].wrapping_add(0xbb67_ae85_84ca_a73b)];
    }
    x
}

/// One round, after which words 1 and 3 have changed places.
#[device]
fn threefry_round(x: [u32; 4], first: u32, second: u32) -> [u32; 4] {
    let (a, b) = (x[0].wrapping_add(x[1]), x[2].wrapping_add(x[3]));
    [a, x[3].rotate_left(second) ^ b, b, x[1].rotate_left(first) ^ a]
}

#[device]
fn add_key(x: [u32; 4], key: [u32; 5], count: u32) -> [u32; 4] {
    let last = key[3].wrapping_add(count);
    [x[0].wrapping_add(key[0]), x[1].wrapping_add(key[1]), x[2].wrapping_add(key[2]), x[3].wrapping_add(last)]
}

#[device]
pub(crate) fn threefry4x32(counter: [u32; 4], key: [u32; 4]) -> [u32; 4] {
    let mut key = [key[0], key[1], key[2], key[3], 0x1bd1_1bda ^ key[0] ^ key[1] ^ key[2] ^ key[3]];
    let mut x = add_key(counter, key, 0);
    for count in 1..6u32 {
        let by = if count & 1 == 1 { [10, 26, 11, 21, 13, 27, 23, 5] } else { [6, 20, 17, 11, 25, 10, 18, 20] };
        x = threefry_round(threefry_round(x, by[0], by[1]), by[2], by[3]);
        x = threefry_round(threefry_round(x, by[4], by[5]), by[6], by[7]);
        key = [key[1], key[2], key[3], key[4], key[0]];
        x = add_key(x, key, count);
    }
    x
}
