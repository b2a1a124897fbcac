use granum::prelude::*;

#[derive(DeviceType)]
pub struct Spring(f64);

#[device]
impl Spring {
    pub fn force(&self, x: f64) -> f64 {
        -self.0 * x
    }

    pub fn digits(&self) -> usize {
        format!("{}", self.0).len() // error
    }
}

fn main() {}
