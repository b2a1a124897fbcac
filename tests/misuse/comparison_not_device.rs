use granum::prelude::*;

#[derive(Clone, Copy, PartialEq, Element)]
pub struct Metres(f64);

pub fn run(space: &AnySpace, x: &View<Metres, 1>) -> granum::Result<bool> {
    space.parallel_reduce("k", 0..4, All, kernel!(|i| x[i] == x[0])) // error
}

fn main() {}
