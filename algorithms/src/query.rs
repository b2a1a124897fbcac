//! Algorithms that reduce a view to one answer.

use granum::prelude::*;
use granum::{Result, View};

/// The number of elements that pass `test`.
pub fn count_if<T: Element, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    space.parallel_reduce("count_if", 0..input.len(), Sum, kernel!(|i| test.call(input[i]) as usize))
}
