use granum::prelude::*;

pub fn run(space: &AnySpace, y: &mut View<f64, 1>) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| y[i] = y[i - 1])) // error
}

fn main() {}
