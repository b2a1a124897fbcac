use granum::prelude::*;

#[derive(Clone, Copy, Element)]
#[repr(align(8))] // error
pub enum Phase {
    Solid,
    Liquid,
}

fn main() {}
