use granum::prelude::*;

#[derive(DeviceType)]
pub struct Spring(f64);

#[device]
impl Spring {
    pub fn force(&self, x: f64) -> f64 {
        -self.0 * x
    }

    pub fn energy(&self, x: f64) -> f64 {
        0.5 * self.stiffness * x * x // error
    }
}

fn main() {}
