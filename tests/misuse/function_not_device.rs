use granum::prelude::*;

fn square(x: f64) -> f64 {
    x * x
}

pub fn run(space: &AnySpace, y: &mut View<f64, 1>) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| y[i] = square(2.0))) // error
}

fn main() {}
