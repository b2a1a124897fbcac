use granum::prelude::*;

#[device]
pub fn first(x: &View<f64, 1>) -> f64 {
    x[0]
}

pub fn run(space: &AnySpace, y: &mut View<f64, 1>) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| y[i] = first(y))) // error
}

fn main() {}
