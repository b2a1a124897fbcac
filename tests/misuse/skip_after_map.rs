use granum::prelude::*;

pub fn run(space: &AnySpace) -> granum::Result<()> {
    space.parallel_reduce("k", 0..4, Sum, kernel!(|i| (0..i).map(|k| k * k).skip(1).sum::<usize>())).map(drop) // error
}

fn main() {}
