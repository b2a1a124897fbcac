//! Algorithms that keep some elements, in their order.

use granum::prelude::*;
use granum::{OwnedView, Result, View, deep_copy};

use crate::count_if;

/// Stores the elements that pass `test` at the start of `output`, and gives their number.
pub fn copy_if<T: Element, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    output: &mut View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    select(space, "copy_if", input, output, &test)
}

/// Moves the elements that fail `test` to the start of `view`, and gives their number. The rest is left as it is.
pub fn remove_if<T: Element, S: Space>(
    space: &S,
    view: &mut View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    space.parallel_compact_in_place("remove_if", 0..view.len(), view, kernel!(|value: T| !test.call(value)))
}

/// Moves the elements that pass `test` ahead of those that fail it, keeping the order of each, and gives the number
/// that pass. It tests each element more than once.
pub fn stable_partition<T: Element, S: Space>(
    space: &S,
    view: &mut View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    /// How many elements show whether the part that passes is far the shorter.
    const SAMPLE: usize = 1024;
    let len = view.len();
    let sample = view.subview(step(.., len.div_ceil(SAMPLE).max(1)))?;
    let few_pass =
        len > 64 * SAMPLE && 4 * count_if(space, &sample, kernel!(|value: T| test.call(value)))? < sample.len();
    // One part waits in a copy. In the reversed view, which is slower, the other one moves towards the start too.
    let mut view = if few_pass { view.reversed_mut(0)? } else { view.as_view_mut() };
    // SAFETY: only the elements that `select` stores are read.
    let mut waiting = unsafe { OwnedView::uninit(space, "part of a partition", [len]) }?;
    let waits =
        select(space, "stable_partition", &view, &mut waiting, &kernel!(|value: T| test.call(value) == few_pass))?;
    let moves = kernel!(|value: T| test.call(value) != few_pass);
    let moved = space.parallel_compact_in_place("stable_partition", 0..len, &mut view, moves)?;
    deep_copy(&mut *view.subview_mut(moved..)?, &*waiting.subview(..waits)?)?;
    Ok(if few_pass { waits } else { moved })
}

fn select<T: Element, S: Space>(
    space: &S,
    label: &str,
    input: &View<T, 1, S>,
    output: &mut View<T, 1, S>,
    test: &Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    let kernel = kernel!(|i| {
        let value = input[i];
        if test.call(value) { Some(value) } else { None }
    });
    space.parallel_compact(label, 0..input.len(), output, kernel)
}
