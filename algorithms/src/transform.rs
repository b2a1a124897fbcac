//! Algorithms that compute each element of their output on its own.

use granum::prelude::*;
use granum::{Result, View};

use crate::lengths::same_len;

/// Sets `output[i]` to `f(input[i])`.
pub fn transform<T: Element, U: Element, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    output: &mut View<U, 1, S>,
    f: Kernel<T, impl Function<T, Output = U>>,
) -> Result<()> {
    let len = same_len("transform", input, output)?;
    space.parallel_for("transform", 0..len, kernel!(|i| output[i] = f.call(input[i])))
}

/// Sets `output[i]` to `input[indices[i]]`. An index outside `input` is a fault.
pub fn gather<T: Element, I: Int, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    indices: &View<I, 1, S>,
    output: &mut View<T, 1, S>,
) -> Result<()> {
    let len = same_len("gather", indices, output)?;
    space.parallel_for("gather", 0..len, kernel!(|i| output[i] = input[indices[i].cast::<usize>()]))
}
