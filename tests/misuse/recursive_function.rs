use granum::prelude::*;

#[device]
pub fn factorial(n: u64) -> u64 {
    if n == 0 { 1 } else { n * factorial(n - 1) } // error
}

fn main() {}
