use granum::prelude::*;

#[derive(DeviceType)]
pub struct Params(f64);

impl Params {
    pub fn half(&self) -> f64 {
        self.0 / 2.0
    }
}

pub fn run(space: &AnySpace, p: Params, y: &mut View<f64, 1>) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| y[i] = p.half())) // error
}

fn main() {}
