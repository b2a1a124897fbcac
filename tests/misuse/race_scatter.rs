use granum::prelude::*;

pub fn run(space: &AnySpace, to: &View<usize, 1>, y: &mut View<f64, 1>) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| y[to[i]] = 1.0)) // error
}

fn main() {}
