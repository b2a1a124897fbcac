//! The kernel language.

use granum::prelude::*;
use granum::{Result, View};

cases!(a_cast_saturates);

fn a_cast_saturates<S: Space>(space: &S) -> Result<()> {
    let x = View::<f32, 1, S>::from_slice(space, "x", &[3e20])?;
    assert_eq!(space.parallel_reduce("cast", 0..1, Max, kernel!(|i| x[i] as i32))?, i32::MAX);
    Ok(())
}
