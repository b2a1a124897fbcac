use granum::prelude::*;

pub fn run(space: &AnySpace, a: &View<f64, 2>, y: &mut View<f64, 1>) -> granum::Result<()> {
    let sum = kernel!(|i| {
        let mut total = 0.0;
        lane_for(0..8, (), |j, ()| total += a[[i, j]]); // error
        y[i] = total;
    });
    space.parallel_for("k", League::new(0..4), sum)
}

fn main() {}
