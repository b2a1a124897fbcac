//! Algorithms that keep some elements, in their order.

use granum::prelude::*;
use granum::{OwnedView, Result, View, deep_copy};

/// Stores the elements that pass `test` at the start of `output`, and gives their number.
pub fn copy_if<T: Element, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    output: &mut View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    select::<true, T, S>(space, "copy_if", input, output, &test)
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
/// that pass. It tests each element twice.
pub fn stable_partition<T: Element, S: Space>(
    space: &S,
    view: &mut View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    // SAFETY: only the elements that `select` stores are read.
    let mut rest = unsafe { OwnedView::uninit(space, "failed elements", [view.len()]) }?;
    let failed = select::<false, T, S>(space, "stable_partition", view, &mut rest, &test)?;
    let passed = space.parallel_compact_in_place("stable_partition", 0..view.len(), view, test)?;
    deep_copy(&mut *view.subview_mut(passed..)?, &*rest.subview(..failed)?)?;
    Ok(passed)
}

fn select<const WANTED: bool, T: Element, S: Space>(
    space: &S,
    label: &str,
    input: &View<T, 1, S>,
    output: &mut View<T, 1, S>,
    test: &Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    let kernel = kernel!(|i| {
        let value = input[i];
        if test.call(value) == WANTED { Some(value) } else { None }
    });
    space.parallel_compact(label, 0..input.len(), output, kernel)
}
