use granum::prelude::*;

pub fn run(space: &AnySpace, a: &mut View<f64, 2>) -> granum::Result<()> {
    let both = kernel!(row = a.rows(), |_| {
        lane_for(0..4, (row.elements(), row.chunks(2)), |_, (one, pair)| pair[1] = *one) // error
    });
    space.parallel_for("k", League::new(0..4), both)
}

fn main() {}
