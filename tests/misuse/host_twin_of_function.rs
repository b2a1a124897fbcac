use granum::prelude::*;

#[device(host = std::convert::identity)] // error
pub fn double(x: u32) -> u32 {
    2 * x
}

fn main() {}
