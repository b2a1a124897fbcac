//! Strides and sizes, with every check for overflow and overlap.

use std::alloc::Layout as MemoryLayout;
use std::cmp::Reverse;

use crate::backend::Backend;
use crate::error::invalid;
use crate::{Error, ErrorKind, Result};

/// The order of a new view's elements in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    /// The last index runs fastest, as in C and NumPy.
    #[default]
    RowMajor,
    /// The first index runs fastest, as in Fortran.
    ColumnMajor,
    /// What suits kernels with one row per iteration: row-major on a CPU, column-major on a GPU.
    Preferred,
}

impl Layout {
    /// The axes from slowest to fastest.
    pub(super) fn order<const R: usize>(self, backend: &Backend) -> [usize; R] {
        match (self, backend) {
            (Self::Preferred, Backend::Device(device)) if device.preferred_layout() == Self::ColumnMajor => {
                Self::ColumnMajor.order(backend)
            }
            (Self::ColumnMajor, _) => std::array::from_fn(|k| R - 1 - k),
            _ => std::array::from_fn(|k| k),
        }
    }
}

/// The axes from slowest to fastest.
pub(super) fn order_of<const R: usize>(strides: &[isize; R]) -> [usize; R] {
    let mut order = std::array::from_fn(|axis| axis);
    sort_axes(&mut order, strides);
    order
}

pub(super) fn sort_axes(axes: &mut [usize], strides: &[isize]) {
    axes.sort_by_key(|&axis| Reverse(strides[axis].unsigned_abs()));
}

/// Whether the elements have no gaps, with the axes running in the given order, fastest first.
pub(super) fn is_dense(extents: &[usize], strides: &[isize], mut fastest_first: impl Iterator<Item = usize>) -> bool {
    let follows =
        |next: isize, axis: usize| (extents[axis] == 1 || strides[axis] == next).then(|| next * extents[axis] as isize);
    extents.contains(&0) || fastest_first.try_fold(1, follows).is_some()
}

/// Sets the strides of a view without gaps whose axes run in `order`. Strides too large for memory saturate.
pub(super) fn set_dense_strides(strides: &mut [isize], extents: &[usize], order: &[usize]) {
    let mut next = 1isize;
    for &axis in order.iter().rev() {
        strides[axis] = next;
        next = next.saturating_mul(extents[axis].max(1).try_into().unwrap_or(isize::MAX));
    }
}

/// The memory that a view with these strides spans, after checking that its elements are distinct.
pub(super) fn footprint(
    label: &str,
    extents: &[usize],
    strides: &[isize],
    element: MemoryLayout,
) -> Result<MemoryLayout> {
    let too_large = || {
        let message = format!(
            "cannot allocate view {label:?}: {extents:?} elements of {} bytes exceed the address space",
            element.size()
        );
        Error::new(ErrorKind::OutOfMemory, message)
    };
    let len = extents.iter().try_fold(1usize, |len, &extent| len.checked_mul(extent));
    let mut span = usize::from(!extents.contains(&0));
    if span > 0 {
        len.filter(|&len| isize::try_from(len).is_ok()).ok_or_else(too_large)?;
        let mut axes: Vec<_> = (0..extents.len()).filter(|&axis| extents[axis] > 1).collect();
        sort_axes(&mut axes, strides);
        for &axis in axes.iter().rev() {
            let stride = strides[axis].unsigned_abs();
            if stride < span {
                return Err(invalid!(
                    "cannot create view {label:?} with extents {extents:?} and strides {strides:?}: \
                     the stride of axis {axis} must be at least {span}, or elements may overlap"
                ));
            }
            span =
                stride.checked_mul(extents[axis] - 1).and_then(|last| last.checked_add(span)).ok_or_else(too_large)?;
        }
    }
    let bytes = span.checked_mul(element.size()).ok_or_else(too_large)?;
    MemoryLayout::from_size_align(bytes, element.align()).map_err(|_| too_large())
}
