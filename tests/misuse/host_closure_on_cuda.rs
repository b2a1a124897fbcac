use granum::prelude::*;

pub fn run(space: &Cuda) -> granum::Result<()> {
    space.host_for("k", 0..4, (), |i, ()| println!("{}", i.to_string())) // error
}

fn main() {}
