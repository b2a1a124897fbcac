use granum::prelude::*;

#[device]
pub fn adder(amount: f64) -> impl Fn(f64) -> f64 { // error
    move |x| x + amount
}

fn main() {}
