use granum::prelude::*;

pub fn run(space: &AnySpace, x: &View<f64, 1>) -> granum::Result<()> {
    println!("{} {}", space.name(), x[0]); // error
    Ok(())
}

fn main() {}
