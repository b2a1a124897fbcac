use granum::prelude::*;

#[device]
pub trait Scale {
    fn factor(&self) -> u32 {
        1
    }
}

#[device]
impl Scale for u32 {
    #[host]
    fn factor(&self) -> u32 { // error
        std::process::id()
    }
}

fn main() {}
