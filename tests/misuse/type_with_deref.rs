use granum::prelude::*;

#[derive(DeviceType)] // error
pub struct Position(pub [f64; 3]);

impl std::ops::Deref for Position {
    type Target = [f64; 3];

    fn deref(&self) -> &[f64; 3] {
        &self.0
    }
}

fn main() {}
