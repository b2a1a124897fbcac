use granum::prelude::*;

#[device]
pub trait Scale {
    fn factor(&self) -> u32 {
        1
    }
}

impl Scale for u32 {
    fn factor(&self) -> u32 {
        2
    }

    fn impl_marked_as_device() {} // error
}

fn main() {}
