use granum::prelude::*;

pub fn run(space: &AnySpace, x: &View<f64, 1>, mut total: f64) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| total += x[i])) // error
}

fn main() {}
