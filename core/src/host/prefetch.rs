//! Asks for memory ahead of loops that alternate between memory and arithmetic, which would leave each idle in turn.

use crate::reach::with_shapes;
use crate::types::Shape;
use crate::{Coordinates, DeviceType};

/// The first few views of a kernel that its first index may walk through.
#[derive(Clone, Copy)]
pub(super) struct Streams<I = usize> {
    /// The end of the launch's first axis.
    end: usize,
    /// The address of each view's first element, and the bytes to the next along each axis, which wrap.
    views: [(usize, I); 3],
    count: usize,
}

impl<I: Coordinates> Streams<I> {
    /// No views, in a launch that ends at `end`.
    #[inline]
    pub(super) fn none(end: I) -> Self {
        Self { end: end.as_slice()[0], views: [(0, end); 3], count: 0 }
    }

    /// The views among two sets of values.
    #[inline]
    pub(super) fn of(end: I, some: &impl DeviceType, more: &impl DeviceType) -> Self {
        /// A launch of fewer bytes for each view probably finds them in a cache.
        const FAR: usize = 1 << 20;
        let mut streams = Self::none(end);
        let mut add = |Shape { first, size, extents, strides }: Shape<'_>| {
            if extents.len() == I::RANK && extents.iter().zip(end.as_slice()).all(|(extent, end)| end <= extent) {
                let (step, mut steps) = (strides[0].unsigned_abs().saturating_mul(size), end);
                let bytes = end.as_slice().iter().copied().fold(step, usize::saturating_mul);
                if step <= 16 && bytes >= FAR && streams.count < streams.views.len() {
                    steps
                        .as_mut_slice()
                        .iter_mut()
                        .zip(strides)
                        .for_each(|(step, &by)| *step = size.wrapping_mul(by as usize));
                    streams.views[streams.count] = (first, steps);
                    streams.count += 1;
                }
            }
        };
        with_shapes(some, &mut add);
        with_shapes(more, &mut add);
        streams
    }

    /// Asks for `len` elements from an index along the first axis, or for as many that lie `LEAD` bytes further on.
    #[inline]
    pub(super) fn prefetch<const LEAD: usize>(&self, index: I, len: usize) {
        const LINE: usize = 64;
        let len = len.min(self.end.saturating_sub(index.as_slice()[0]));
        for (first, steps) in &self.views[..self.count] {
            let terms = steps.as_slice().iter().zip(index.as_slice()).map(|(step, at)| step.wrapping_mul(*at));
            let (start, step) = (terms.fold(*first, usize::wrapping_add), steps.as_slice()[0] as isize);
            for line in 0..(len * step.unsigned_abs()).div_ceil(LINE) {
                prefetch(LEAD > 0, start.wrapping_add_signed((LEAD + line * LINE) as isize * step.signum()));
            }
        }
    }
}

/// A line that is `far` from its use goes to the second cache, which can wait for more of them at once.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch(far: bool, address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has the instruction, which takes any address and has no effect but on time.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        let line = std::ptr::without_provenance(address);
        if far { _mm_prefetch::<_MM_HINT_T1>(line) } else { _mm_prefetch::<_MM_HINT_T0>(line) }
    }
}
