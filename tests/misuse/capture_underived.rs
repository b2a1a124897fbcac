use granum::prelude::*;

#[derive(Clone, Copy)]
pub struct Params {
    dt: f64,
}

pub fn run(space: &AnySpace, p: Params, y: &mut View<f64, 1>) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| { let copy = p; y[i] = copy.dt })) // error
}

fn main() {}
