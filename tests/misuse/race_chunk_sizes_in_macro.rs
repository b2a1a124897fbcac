use granum::prelude::*;

pub fn run(space: &AnySpace, y: &mut View<f64, 1>, n: usize) -> granum::Result<()> {
    macro_rules! fill {
        ($size:ident) => {{
            let n = 1;
            kernel!(|i| y[n * i] = y[$size * i]) // error
        }};
    }
    space.parallel_for("k", 0..4, fill!(n))
}

fn main() {}
