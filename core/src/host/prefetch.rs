//! Asks for memory ahead of loops that alternate between memory and arithmetic, which would leave each idle in turn.

use std::ops::Range;

use crate::DeviceType;
use crate::types::ViewVisitor;

/// The first few views of a kernel that its one index may walk through.
#[derive(Default)]
pub(super) struct Streams {
    /// The end of the launch.
    end: usize,
    /// The address of each view's first element, and the bytes to the next, or zeros.
    views: [(usize, isize); 3],
}

impl Streams {
    /// The views among two sets of values, in a launch that ends at `end`.
    #[inline]
    pub(super) fn of(end: usize, some: &impl DeviceType, more: &impl DeviceType) -> Self {
        let mut streams = Self { end, ..Self::default() };
        some.visit_views(&mut streams);
        more.visit_views(&mut streams);
        streams
    }

    /// Asks for the elements at these indices.
    #[inline]
    pub(super) fn prefetch(&self, indices: Range<usize>) {
        /// A launch of fewer bytes for each view probably finds them in a cache.
        const FAR: usize = 1 << 20;
        const LINE: usize = 64;
        let count = indices.end.min(self.end).saturating_sub(indices.start);
        for &(first, step) in self.views.iter().filter(|(_, step)| self.end.saturating_mul(step.unsigned_abs()) >= FAR)
        {
            let start = first.wrapping_add_signed(step.wrapping_mul(indices.start as isize));
            for line in 0..count * step.unsigned_abs() / LINE {
                prefetch(start.wrapping_add_signed((line * LINE) as isize * step.signum()));
            }
        }
    }
}

impl ViewVisitor for Streams {
    #[inline(always)]
    fn visit_line(&mut self, first: usize, len: usize, step: isize) {
        let free = self.views.iter_mut().find(|(_, step)| *step == 0);
        if let Some(free) = free.filter(|_| len >= self.end && step.unsigned_abs() <= 16) {
            *free = (first, step);
        }
    }
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has the instruction, which takes any address and has no effect but on time.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address));
    }
}
