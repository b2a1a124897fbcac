use granum::prelude::*;

#[device]
pub trait Scale {
    fn factor(&self) -> u32 {
        1
    }
}

macro_rules! factor {
    () => {
        fn factor(&self) -> u32 {
            2
        }
    };
}

#[device]
impl Scale for u32 {
    factor!(); // error
}

fn main() {}
