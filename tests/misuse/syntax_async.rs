use granum::prelude::*;

pub fn run(space: &AnySpace) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|_| { async {}; })) // error
}

fn main() {}
