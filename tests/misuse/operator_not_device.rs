use granum::prelude::*;

#[derive(Clone, Copy, Element)]
pub struct Metres(f64);

impl std::ops::Add for Metres {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

pub fn run(space: &AnySpace, m: Metres, y: &mut View<f64, 1>) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| y[i] = (m + m).0)) // error
}

fn main() {}
