use granum::prelude::*;

#[derive(DeviceType)]
pub struct Base(u64);

#[device]
impl Base {
    pub fn power(&self, n: u32) -> u64 {
        if n == 0 { 1 } else { self.0 * self.power(n - 1) } // error
    }
}

fn main() {}
