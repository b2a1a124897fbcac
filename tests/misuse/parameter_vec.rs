use granum::prelude::*;

#[device]
pub fn ignore(_values: Vec<f64>) {} // error

fn main() {}
