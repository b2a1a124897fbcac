//! Binning: a sort by small keys, and the offsets of its runs.

use granum::prelude::*;
use granum::{Error, ErrorKind, Result, View};

use super::{holds, scratch_for, sort_low_bits};
use crate::lengths::same_len;
use crate::search::count_before;

/// Groups items by their cell: item `i` is in `cells[i]`, and there is one cell fewer than there are `offsets`.
///
/// Afterwards `order[offsets[c]..offsets[c + 1]]` lists the items of cell `c` in ascending order. A cell out of range is
/// an error that names the first such item, and leaves both outputs as they were. The check waits for a device.
pub fn bin_by_cell<C: Int, I: Int, S: Space>(
    space: &S,
    cells: &View<C, 1, S>,
    order: &mut View<I, 1, S>,
    offsets: &mut View<I, 1, S>,
) -> Result<()> {
    let len = same_len("bin_by_cell", cells, order)?;
    holds("bin_by_cell", offsets, len)?;
    let refuse = |reason| Err(Error::new(ErrorKind::Invalid, format_args!("cannot run bin_by_cell: {reason}")));
    let Some(count) = offsets.len().checked_sub(1).and_then(|count| u32::try_from(count).ok()) else {
        let (label, len) = (offsets.label(), offsets.len());
        return refuse(format!("{label:?} has {len} offsets; give it one more than there are cells, and at most 2^32"));
    };
    // SAFETY: the next launch fills it.
    let mut sorted = unsafe { scratch_for::<u32, _, _>(space, "bin_by_cell", cells) }?;
    let narrow = kernel!(|i: usize| {
        let cell = cells[i];
        let narrowed = cell.cast::<u32>();
        sorted[i] = narrowed;
        if cell >= C::ZERO && narrowed < count && narrowed.cast::<C>() == cell { usize::MAX } else { i }
    });
    let stray = space.parallel_reduce("bin_by_cell", 0..len, Min, narrow)?;
    if stray < len {
        let (label, cell, bounds) = (cells.label(), cells.subview((stray..stray + 1,))?.to_vec()?[0], offsets.label());
        return refuse(format!("{label:?} has cell {cell} at position {stray}, but {bounds:?} has cells 0..{count}"));
    }
    space.parallel_for("bin_by_cell", 0..len, kernel!(|i: usize| order[i] = i.cast::<I>()))?;
    let bits = u32::BITS - count.saturating_sub(1).leading_zeros();
    sort_low_bits(space, "bin_by_cell", &mut sorted, Some(order), bits)?;
    // SAFETY: the search keeps to the view.
    let (ends, sorted) = (offsets.len(), unsafe { sorted.unchecked() });
    let search = kernel!(|cell: usize| offsets[cell] = count_before::<false, _>(sorted, cell as u32).cast::<I>());
    space.parallel_for("bin_by_cell", 0..ends, search)
}
