use granum::prelude::*;

pub fn run(space: &AnySpace, x: &View<f32, 1>, y: &mut View<f64, 1>) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| y[i] = y[i] * x[i])) // error
}

fn main() {}
