use granum::prelude::*;

#[derive(Clone, Copy, Element)]
pub struct Cell {
    pub mass: &'static f64, // error
}

fn main() {}
