use granum::prelude::*;

#[derive(DeviceType)]
pub struct Params {
    pub dt: f64,
    pub name: String, // error
}

fn main() {}
