//! Algorithms that look for a position.

use granum::ops::{DevicePartialEq, DevicePartialOrd};
use granum::prelude::*;
use granum::{Result, View};

use crate::lengths::same_len;

/// The index of the first element that passes `test`. Every element is tested.
pub fn find_if<T: Element, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    test: Kernel<T, impl Function<T, Output = bool>>,
) -> Result<Option<usize>> {
    let kernel = kernel!(|i| if test.call(input[i]) { i } else { usize::MAX });
    let first = space.parallel_reduce("find_if", 0..input.len(), Min, kernel)?;
    Ok(Some(first).filter(|&first| first < input.len()))
}

/// The index of the first element that equals `value`.
pub fn find<T: Element + DevicePartialEq, S: Space>(
    space: &S,
    input: &View<T, 1, S>,
    value: T,
) -> Result<Option<usize>> {
    find_if(space, input, kernel!(|element: T| element == value))
}

/// Sets `positions[i]` to the number of elements of `sorted` that are less than `values[i]`. If `sorted` is not in
/// ascending order, the positions are unspecified but at most its length.
pub fn lower_bound<T: Element + DevicePartialOrd, S: Space>(
    space: &S,
    sorted: &View<T, 1, S>,
    values: &View<T, 1, S>,
    positions: &mut View<usize, 1, S>,
) -> Result<()> {
    bisect::<false, T, S>(space, "lower_bound", sorted, values, positions)
}

/// Like [`lower_bound`], but also counts the elements that equal `values[i]`.
pub fn upper_bound<T: Element + DevicePartialOrd, S: Space>(
    space: &S,
    sorted: &View<T, 1, S>,
    values: &View<T, 1, S>,
    positions: &mut View<usize, 1, S>,
) -> Result<()> {
    bisect::<true, T, S>(space, "upper_bound", sorted, values, positions)
}

fn bisect<const OR_EQUAL: bool, T: Element + DevicePartialOrd, S: Space>(
    space: &S,
    label: &str,
    sorted: &View<T, 1, S>,
    values: &View<T, 1, S>,
    positions: &mut View<usize, 1, S>,
) -> Result<()> {
    let len = same_len(label, values, positions)?;
    // SAFETY: the search keeps to the view.
    let sorted = unsafe { sorted.unchecked() };
    space.parallel_for(label, 0..len, kernel!(|i| positions[i] = count_before::<OR_EQUAL, T>(sorted, values[i])))
}

/// The number of sorted elements that are less than `value`, or if `OR_EQUAL` not greater. Whatever the elements are,
/// `low + left` never exceeds their number.
#[device]
#[inline(always)]
pub(crate) fn count_before<const OR_EQUAL: bool, T: Element + DevicePartialOrd>(
    sorted: &View<T, 1, impl Space>,
    value: T,
) -> usize {
    let (mut low, mut left) = (0usize, sorted.len());
    let is_before = |at: usize| if OR_EQUAL { sorted[at] <= value } else { sorted[at] < value };
    // The number of steps depends on no element, so a CPU overlaps searches and a warp stays together.
    while left > 1 {
        let half = left / 2;
        low = std::hint::select_unpredictable(is_before(low + half), low + half, low);
        left -= half;
    }
    low + (left > 0 && is_before(low)) as usize
}
