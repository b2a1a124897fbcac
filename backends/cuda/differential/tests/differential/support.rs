//! The types and functions that the kernels use.
#![allow(dead_code, unused_imports, reason = "a small sample of kernels does not use them all")]

pub(crate) use std::cmp::Ordering;

use granum::prelude::*;

const OUTPUTS: usize = 20;

/// The bits of a kernel's variables.
pub(crate) type Outputs = [u128; OUTPUTS];

#[derive(Clone, Copy, DeviceType)]
pub(crate) struct Pair<L, R> {
    pub(crate) left: L,
    pub(crate) right: R,
}

#[device]
impl<T: Element> Pair<T, T> {
    pub(crate) fn push(&mut self, value: T) {
        self.left = self.right;
        self.right = value;
    }
}

#[device]
impl<T: Number> std::ops::Sub for Pair<T, T> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Pair { right: self.right - other.right, left: self.left - other.left }
    }
}

pub(crate) const TABLE: [[i16; 3]; 3] = [[i16::MIN, -1, 0], [1, 127, 128], [255, 256, i16::MAX]];

#[derive(Clone, Copy, DeviceType)]
pub(crate) enum Shape<T, U> {
    Empty,
    One(T),
    Two { far: U, near: T },
}

#[device]
pub(crate) fn outputs<const N: usize>(values: [u128; N]) -> Outputs {
    let mut outputs = [0; OUTPUTS];
    let mut k = 0;
    while k < N {
        outputs[k % OUTPUTS] ^= values[k];
        k += 1;
    }
    outputs
}

/// The bits of a float, which are the same for every NaN.
#[device]
pub(crate) fn bits<T: Real>(value: T) -> u128 {
    if value.is_nan() { u128::MAX } else { value.to_bits().cast() }
}

#[device]
pub(crate) fn tame<T: Real>(value: T) -> T {
    if value.is_nan() { T::ONE } else { value }
}

#[device]
pub(crate) fn first<T: Element, U: Element>(value: T, _other: U) -> T {
    value
}

#[device]
pub(crate) fn exchange<T: Element>(place: &mut T, value: T) -> T {
    let old = *place;
    *place = value;
    old
}

#[device]
pub(crate) fn shape<T: Element, U: Element>(selector: u8, near: T, far: U) -> Shape<T, U> {
    match selector % 3 {
        0 => Shape::Empty,
        1 => Shape::One(near),
        _ => Shape::Two { near, far },
    }
}

#[device]
pub(crate) fn both<T: Element, U: Element>(left: Option<T>, right: Option<U>) -> Option<(T, U)> {
    Some((left?, right?))
}

#[device]
pub(crate) fn either<T: Element, U: Element>(ok: bool, value: T, error: U) -> Result<T, U> {
    if ok { Ok(value) } else { Err(error) }
}

#[device]
pub(crate) fn least<T: Real>(a: T, b: T) -> T {
    a.min(b)
}

#[device]
pub(crate) fn most<T: Real>(a: T, b: T) -> T {
    a.max(b)
}

/// What plain Rust calls instead, since `std` leaves the order of the zeros open.
pub(crate) mod reference {
    use granum::Real;

    pub(crate) fn least<T: Real>(a: T, b: T) -> T {
        if b.is_nan() || a < b || (a == b && a.is_sign_negative()) { a } else { b }
    }

    pub(crate) fn most<T: Real>(a: T, b: T) -> T {
        -least(-a, -b)
    }
}
