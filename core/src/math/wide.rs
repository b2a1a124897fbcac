//! The widening product, on which hashes and random generators rest.
#![allow(unreachable_pub, reason = "`#[library]` declares a public trait")]

use granum_macros::library;

use crate::device;

#[library(declare)]
impl WideMul for u32 {
    #[op(WideMul)]
    fn times(self, other: u32) -> u64 {
        u64::from(self).wrapping_mul(other.into())
    }
}

/// The whole product of two words. On a GPU it is one instruction, which `a as u64 * b as u64` need not be.
#[doc(hidden)]
#[device]
pub fn wide_mul(a: u32, b: u32) -> u64 {
    a.times(b)
}
