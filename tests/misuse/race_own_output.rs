use granum::prelude::*;

#[derive(DeviceType)]
pub struct First<'a>(SubViewMut<'a, f64, 1>);

#[device]
impl std::ops::Index<usize> for First<'_> {
    type Output = f64;

    fn index(&self, _: usize) -> &f64 {
        &self.0[0]
    }
}

#[device]
impl std::ops::IndexMut<usize> for First<'_> {
    fn index_mut(&mut self, _: usize) -> &mut f64 {
        &mut self.0[0]
    }
}

impl First<'_> {
    pub fn written_by_kernel(&mut self) -> &mut Self {
        self
    }
}

pub fn run(space: &AnySpace, mut y: First<'_>) -> granum::Result<()> {
    space.parallel_for("k", 0..4, kernel!(|i| y[i] += 1.0)) // error
}

fn main() {}
