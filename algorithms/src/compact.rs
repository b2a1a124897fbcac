//! Algorithms that keep some elements, in their order.

use granum::ops::DevicePartialEq;
use granum::prelude::*;
use granum::{Reduction, Result, View};

use crate::lengths::same_len;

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
    select::<false, T, S>(space, "remove_if", &*view.try_clone()?, view, &test)
}

/// Moves the elements that pass `test` ahead of those that fail it, keeping the order of each, and gives the number
/// that pass. It tests each element twice.
pub fn stable_partition<T: Element, S: Space>(
    space: &S,
    view: &mut View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<usize> {
    let input = view.try_clone()?;
    let passed = select::<true, T, S>(space, "stable_partition", &input, view, &test)?;
    select::<false, T, S>(space, "stable_partition", &input, &mut *view.subview_mut(passed..)?, &test)?;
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

/// Stores the first of each run of equal elements at the start of `output`, and gives the number of runs.
pub fn unique_copy<T: Element + DevicePartialEq, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    output: &mut View<T, 1, S>,
) -> Result<usize> {
    let kernel = kernel!(|i| if starts_run(input, i) { Some(input[i]) } else { None });
    space.parallel_compact("unique", 0..input.len(), output, kernel)
}

/// Like [`unique_copy`], in place. The rest of `view` is left as it is.
pub fn unique<T: Element + DevicePartialEq, S: Space>(space: &S, view: &mut View<T, 1, S>) -> Result<usize> {
    unique_copy(space, &*view.try_clone()?, view)
}

#[device]
fn starts_run<K: Element + DevicePartialEq, S: Space>(keys: &View<K, 1, S>, i: usize) -> bool {
    i == 0 || keys[i - 1] != keys[i]
}

/// For each run of equal `keys`, stores its key in `run_keys` and the combination of its `values` in `totals`. Gives
/// the number of runs.
pub fn reduce_by_key<K: Element + DevicePartialEq, T: Element, R: Reduction<T, Partial = T>, S: Space>(
    space: &S,
    keys: &View<K, 1, S>,
    values: &View<T, 1, S>,
    run_keys: &mut View<K, 1, S>,
    totals: &mut View<T, 1, S>,
    reducer: R,
) -> Result<usize> {
    let len = same_len("reduce_by_key", keys, values)?;
    unique_copy(space, keys, run_keys)?;
    let mut running = View::<(T, bool), 1, S>::zeros(space, "running totals", [len])?;
    let (reducer, items) = (Restarting { reducer, values: [] }, kernel!(|i| (values[i], starts_run(keys, i))));
    space.parallel_scan("reduce_by_key", 0..len, reducer, Scan::Inclusive, &mut running, items)?;
    let last = kernel!(|i| if i + 1 == len || starts_run(keys, i + 1) { Some(running[i].0) } else { None });
    space.parallel_compact("reduce_by_key", 0..len, totals, last)
}

/// Combines values back to the latest one that is marked as a start.
#[derive(Clone, Copy, Element)]
struct Restarting<T: Element, R: Element> {
    reducer: R,
    values: [T; 0],
}

#[device]
impl<T: Element, R: Reduction<T, Partial = T>> Reducer for Restarting<T, R> {
    type Value = (T, bool);

    fn identity(&self) -> (T, bool) {
        (Reduction::identity(&self.reducer), false)
    }

    fn combine(&self, left: (T, bool), right: (T, bool)) -> (T, bool) {
        if right.1 { right } else { (Reduction::combine(&self.reducer, left.0, right.0), left.1) }
    }
}
