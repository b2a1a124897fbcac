//! Working memory for the host loops.

use std::mem::MaybeUninit;

/// A value that starts on a cache line and has its lines to itself.
#[repr(align(64))]
pub(super) struct Line<T>(pub(super) T);

/// Calls `work` with `len` places that start on a cache line. They are on the stack if they fit in `BYTES`.
#[inline(always)]
pub(super) fn with_room<const BYTES: usize, T, U>(len: usize, work: impl FnOnce(&mut [MaybeUninit<T>]) -> U) -> U {
    let (mut near, mut far) = (MaybeUninit::<Line<[u8; BYTES]>>::uninit(), Vec::<Line<T>>::new());
    let first = if len * size_of::<T>() <= BYTES && align_of::<T>() <= align_of::<Line<()>>() {
        near.as_mut_ptr().cast()
    } else {
        far.reserve_exact((len * size_of::<T>()).div_ceil(size_of::<Line<T>>().max(1)));
        far.as_mut_ptr().cast()
    };
    // SAFETY: either has the room and the alignment.
    work(unsafe { std::slice::from_raw_parts_mut(first, len) })
}
