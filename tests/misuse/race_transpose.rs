use granum::prelude::*;

pub fn run(space: &AnySpace, a: &mut View<f64, 2>) -> granum::Result<()> {
    space.parallel_for("k", [0..4, 0..4], kernel!(|[i, j]| a[[i, j]] = a[[j, i]])) // error
}

fn main() {}
