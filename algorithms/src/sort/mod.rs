//! Stable sorts. Numbers go to the host's radix sort or the device's own, and all else to the merge sort.

mod bins;
mod key;
mod merge;
mod radix;
mod rows;

use std::cmp::Ordering;

pub use bins::bin_by_cell;
use granum::backend::{Backend, SortPlan, refuse_while_recording};
use granum::prelude::*;
use granum::profile::{Kind, observe};
use granum::{Error, ErrorKind, OwnedView, Result, View};
pub use key::SortKey;

use crate::lengths::same_len;

/// Sorts integers in ascending order, or floats in the order of `total_cmp`.
pub fn sort<K: SortKey, S: Space>(space: &S, keys: &mut View<K, 1, S>) -> Result<()> {
    sort_low_bits::<K, (), S>(space, "sort", keys, None, u32::MAX)
}

/// Like [`sort`], and moves each value along with its key. Equal keys keep their order.
pub fn sort_by_key<K: SortKey, V: Element, S: Space>(
    space: &S,
    keys: &mut View<K, 1, S>,
    values: &mut View<V, 1, S>,
) -> Result<()> {
    sort_low_bits(space, "sort_by_key", keys, Some(values), u32::MAX)
}

/// Sets `order` to the positions of the keys, from that of the least to that of the greatest. Equal keys keep their
/// order. It is an error if `I` cannot hold a position.
pub fn argsort<K: SortKey, I: Int, S: Space>(space: &S, keys: &View<K, 1, S>, order: &mut View<I, 1, S>) -> Result<()> {
    let len = same_len("argsort", keys, order)?;
    holds("argsort", order, len.saturating_sub(1))?;
    // SAFETY: the next launch fills it.
    let mut copy = unsafe { scratch_for::<K, _, _>(space, "argsort", keys) }?;
    let number = kernel!(|i: usize| {
        copy[i] = keys[i];
        order[i] = i.cast::<I>();
    });
    space.parallel_for("argsort", 0..len, number)?;
    sort_low_bits(space, "argsort", &mut copy, Some(order), u32::MAX)
}

/// Sorts by a comparison, such as `kernel!(|(a, b): (u32, u32)| b.cmp(&a))`. Equal elements keep their order.
///
/// If the comparison is no total order, the sort still ends, but some elements may be repeated in place of others.
pub fn sort_by<T: Element, S: Space>(
    space: &S,
    elements: &mut View<T, 1, S>,
    compare: Kernel<(T, T), impl Function<(T, T), Output = Ordering>>,
) -> Result<()> {
    let _span = observe(Kind::Sort, "sort_by", space.name(), elements.len());
    merge::sort(space, "sort_by", elements, &compare)
}

/// Sorts keys that differ only in their low `bits`.
fn sort_low_bits<K: SortKey, V: Element, S: Space>(
    space: &S,
    label: &str,
    keys: &mut View<K, 1, S>,
    mut values: Option<&mut View<V, 1, S>>,
    bits: u32,
) -> Result<()> {
    let plan = SortPlan::new(space, label, keys, values.as_deref_mut(), bits)?;
    let _span = observe(Kind::Sort, label, space.name(), plan.len);
    match space.backend() {
        _ if plan.len < 2 => Ok(()),
        // SAFETY: the plan has these types, and values unless `V` is `()`. A host reaches its views.
        Backend::Host(executor) if const { S::HOST } => unsafe { radix::sort::<K, V, S>(space, &**executor, &plan) },
        Backend::Device(device) if const { S::DEVICE } => {
            // SAFETY: the plan was made for this device.
            if unsafe { device.sort(&plan) }? {
                return Ok(());
            }
            let Some(values) = values else {
                return merge::sort(space, label, keys, &kernel!(|(a, b): (K, K)| a.sort_cmp(b)));
            };
            // SAFETY: the next launch fills it.
            let (len, mut pairs) = (keys.len(), unsafe { scratch_for::<(K, V), _, _>(space, label, keys) }?);
            space.parallel_for(label, 0..len, kernel!(|i| pairs[i] = (keys[i], values[i])))?;
            merge::sort(space, label, &mut pairs, &kernel!(|(a, b): ((K, V), (K, V))| a.0.sort_cmp(b.0)))?;
            space.parallel_for(label, 0..len, kernel!(|i| (keys[i], values[i]) = pairs[i]))
        }
        _ => unreachable!("a space has the kind of backend that it declares"),
    }
}

/// A view as long as `input`. Since a graph cannot create one, it cannot have a sort.
///
/// # Safety
/// No element is read before it is written.
unsafe fn scratch_for<T: Element, U: Element, S: Space>(
    space: &S,
    algorithm: &str,
    input: &View<U, 1, S>,
) -> Result<OwnedView<T, 1, S>> {
    refuse_while_recording(|| format!("run {algorithm} on {:?}", input.label()))?;
    // SAFETY: the caller's duty is the same.
    unsafe { OwnedView::uninit(space, "sort scratch", [input.len()]) }
}

/// Checks that the elements of `view` can hold `greatest`.
fn holds<I: Int, S: Space>(algorithm: &str, view: &View<I, 1, S>, greatest: usize) -> Result<()> {
    if greatest as u128 <= I::GREATEST.cast() {
        return Ok(());
    }
    let (label, name) = (view.label(), std::any::type_name::<I>());
    let message =
        format_args!("cannot run {algorithm}: {label:?} must hold {greatest}, which exceeds {name}; use a wider type");
    Err(Error::new(ErrorKind::Invalid, message))
}
