use granum::prelude::*;

pub fn run(space: &AnySpace) -> granum::Result<()> {
    let shift = kernel!(tile = scratch::<f64, 1, _, _>(space, "tile", [9])?, |_| {
        lane_for(0..8, tile.elements(), |j, own| *own = tile[j + 1]) // error
    });
    space.parallel_for("k", League::new(0..4), shift)
}

fn main() {}
