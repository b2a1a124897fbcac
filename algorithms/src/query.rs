//! Algorithms that reduce a view to one answer.

use granum::ops::{DevicePartialEq, DevicePartialOrd};
use granum::prelude::*;
use granum::{Reduction, Result, View};

/// Combines `f` of each element, as [`Space::parallel_reduce`] does.
pub fn transform_reduce<T: Element, U: Element, R: Reduction<U>, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    reducer: R,
    f: Kernel<T, impl Function<T, Output = U>>,
) -> Result<R::Output<usize>> {
    space.parallel_reduce("transform_reduce", 0..input.len(), reducer, kernel!(|i| f.call(input[i])))
}

/// The number of elements that equal `value`.
pub fn count<T: Element + DevicePartialEq, S: Space>(space: &S, input: &View<T, 1, S>, value: T) -> Result<usize> {
    count_if(space, input, kernel!(|element: T| element == value))
}

/// The number of elements that pass `test`.
pub fn count_if<T: Element, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    space.parallel_reduce("count_if", 0..input.len(), Sum, kernel!(|i| test.call(input[i]) as usize))
}

/// Whether every element passes `test`.
pub fn all_of<T: Element, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<bool> {
    transform_reduce(space, input, All, test)
}

/// Whether some element passes `test`.
pub fn any_of<T: Element, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<bool> {
    transform_reduce(space, input, Any, test)
}

/// The least element and its lowest index, as [`MinLoc`] finds them.
pub fn min_element<T: Number, S: Space>(space: &S, input: &View<T, 1, S>) -> Result<Option<(T, usize)>> {
    space.parallel_reduce("min_element", 0..input.len(), MinLoc, kernel!(|i| input[i]))
}

/// The greatest element and its lowest index, as [`MaxLoc`] finds them.
pub fn max_element<T: Number, S: Space>(space: &S, input: &View<T, 1, S>) -> Result<Option<(T, usize)>> {
    space.parallel_reduce("max_element", 0..input.len(), MaxLoc, kernel!(|i| input[i]))
}

/// Whether two views have the same length and equal elements.
pub fn equal<T: Element + DevicePartialEq, S: Space>(space: &S, a: &View<T, 1, S>, b: &View<T, 1, S>) -> Result<bool> {
    Ok(a.len() == b.len() && space.parallel_reduce("equal", 0..a.len(), All, kernel!(|i| a[i] == b[i]))?)
}

/// Whether each element is at most the next. As for a slice, a NaN beside another element is out of order.
pub fn is_sorted<T: Element + DevicePartialOrd, S: Space>(space: &S, input: &View<T, 1, S>) -> Result<bool> {
    space.parallel_reduce("is_sorted", 1..input.len(), All, kernel!(|i| input[i - 1] <= input[i]))
}
