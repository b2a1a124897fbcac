//! Algorithms that compute or move each element on its own.

use granum::prelude::*;
use granum::{Error, ErrorKind, Result, UniqueIndices, View, deep_copy};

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

/// Sets `view[i]` to `first + i`. Integers wrap.
pub fn iota<T: Number, S: Space>(space: &S, view: &mut View<T, 1, S>, first: T) -> Result<()> {
    space.parallel_for("iota", 0..view.len(), kernel!(|i: usize| view[i] = first.plus(i.cast::<T>())))
}

/// Sets `output[0]` to `input[0]`, and each later `output[i]` to `input[i] - input[i - 1]`.
pub fn adjacent_difference<T: Number, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    output: &mut View<T, 1, S>,
) -> Result<()> {
    let len = same_len("adjacent_difference", input, output)?;
    let kernel = kernel!(|i| output[i] = if i == 0 { input[i] } else { input[i] - input[i - 1] });
    space.parallel_for("adjacent_difference", 0..len, kernel)
}

/// Reverses the order of the elements.
pub fn reverse<T: Element, S: Space>(space: &S, view: &mut View<T, 1, S>) -> Result<()> {
    let half = view.len() / 2;
    let (mut front, mut back) = view.split_at_mut(0, half)?;
    let mut back = back.reversed_mut(0)?;
    space.parallel_for("reverse", 0..half, kernel!(a = front.elements(), b = back.elements(), |_| std::mem::swap(a, b)))
}

/// Moves the first `count` elements to the end, and the others to the start.
pub fn rotate_left<T: Element, S: Space>(space: &S, view: &mut View<T, 1, S>, count: usize) -> Result<()> {
    let (label, len) = (view.label(), view.len());
    if count > len {
        let message = format_args!("cannot rotate {label:?} [{len}] by {count}: pass at most its length");
        return Err(Error::new(ErrorKind::Invalid, message));
    }
    // The shorter part waits in a copy. In the reversed view, the longer one moves towards the start too.
    let mut view = if 2 * count <= len { view.as_view_mut() } else { view.reversed_mut(0)? };
    let shorter = view.subview(..count.min(len - count))?.try_clone()?;
    let moved = space.parallel_compact_in_place("rotate_left", shorter.len()..len, &mut view, kernel!(|_: T| true))?;
    deep_copy(&mut *view.subview_mut(moved..)?, &shorter)
}

/// Sets `output[indices[i]]` to `input[i]`.
pub fn scatter<T: Element, I: Int, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    indices: &UniqueIndices<I, S>,
    output: &mut View<T, 1, S>,
) -> Result<()> {
    let len = same_len("scatter", input, indices)?;
    space.parallel_for("scatter", 0..len, kernel!(place = indices.select(output.elements()), |i| *place = input[i]))
}
