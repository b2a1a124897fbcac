use granum::prelude::*;

pub fn run(space: &AnySpace) -> granum::Result<()> {
    let count = kernel!(bins = scratch::<u32, 1, _, _>(space, "bins", [2])?, |_| {
        lane_for(0..8, (), |j, ()| bins[j % 2] += 1) // error
    });
    space.parallel_for("k", League::new(0..4), count)
}

fn main() {}
