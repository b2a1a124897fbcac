use granum::prelude::*;

#[derive(Clone, Copy, Element)]
pub enum Spin { // error
    Down = -1,
    Up = 1,
}

fn main() {}
