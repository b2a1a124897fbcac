use granum::prelude::*;

pub fn run(space: &AnySpace, a: &View<f64, 2>) -> granum::Result<()> {
    space.parallel_reduce("k", 0..4, Sum, kernel!(|i| a[i])).map(drop) // error
}

fn main() {}
