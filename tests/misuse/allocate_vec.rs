use granum::prelude::*;

pub fn run(space: &AnySpace) -> granum::Result<()> {
    space.parallel_reduce("k", 0..4, Sum, kernel!(|i| vec![i; 3].len())).map(drop) // error
}

fn main() {}
