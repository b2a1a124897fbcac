use granum::prelude::*;

fn main() -> granum::Result<()> {
    let space = AnySpace::from_env()?;
    let mut x = View::<u8, 1>::zeros(&space, "x", [3])?;
    space.parallel_for("overrun", 0..4, kernel!(|i| x[i] = 1))
}
