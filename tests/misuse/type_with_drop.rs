use granum::prelude::*;

#[derive(DeviceType)] // error
pub struct Guard(pub u32);

impl Drop for Guard {
    fn drop(&mut self) {}
}

fn main() {}
