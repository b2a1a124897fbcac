//! Compactions on the host.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::chain::{self, GROUP, Pass, Sums};
use super::driver::{Job, on_host};
use crate::backend::Executor;
use crate::domain::Bounds;
use crate::kernel::Run;
use crate::view::Header;
use crate::{Element, Result, Space, View};

/// Stores as many of the kernel's values as fit, and counts them all.
#[inline]
pub(crate) fn compact<T: Element, S: Space, B: Run<usize, Result = Option<T>>>(
    executor: &dyn Executor,
    label: &str,
    bounds: &Bounds<usize>,
    output: &mut View<T, 1, S>,
    body: &B,
) -> Result<usize> {
    if bounds.len == 0 {
        return Ok(0);
    }
    on_host(label, executor, output.allocation())?;
    chain::run(executor, label, &Compacting(output.header), &Job::new(executor, label, bounds, body)?)
}

struct Compacting<T>(Header<T, 1>);

impl<T: Element> Pass for Compacting<T> {
    type Item = Option<T>;
    type Held = T;
    type Total = usize;

    fn identity(&self) -> usize {
        0
    }

    fn combine(&self, left: usize, right: usize) -> usize {
        left + right
    }

    #[inline]
    fn absorb(&self, items: &[Option<T>], _: usize, held: &mut [MaybeUninit<T>; GROUP]) -> usize {
        #[cfg(target_arch = "x86_64")]
        if let Some(count) = avx512::try_compress(items, held) {
            return count;
        }
        // Storing every item, kept or not, leaves no branch to mispredict.
        let mut count = 0;
        for item in items {
            held[count % GROUP] = item.map_or(MaybeUninit::uninit(), MaybeUninit::new);
            count += usize::from(item.is_some());
        }
        count
    }

    #[inline]
    unsafe fn emit(&self, _: Range<usize>, held: &[MaybeUninit<T>; GROUP], sums: &Sums<usize>) {
        let first = sums.tiles + sums.groups;
        let count = sums.own.min(self.0.extents[0].saturating_sub(first));
        let ([stride], data) = (self.0.strides, self.0.data);
        // SAFETY: `absorb` has set these values, and their places lie in the output, after those of earlier groups.
        unsafe {
            if stride == 1 && count > 0 {
                data.add(first).copy_from_nonoverlapping(held.as_ptr().cast(), count);
            } else {
                (0..count).for_each(|k| *data.offset((first + k) as isize * stride) = held[k].assume_init());
            }
        }
    }
}

/// No optimiser finds the instruction that compacts a vector.
#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;
    use std::mem::MaybeUninit;

    use super::GROUP;
    use crate::Element;
    use crate::types::Type;

    /// Compacts a whole group of numbers of 4 or 8 bytes, if the processor can.
    #[inline]
    pub(super) fn try_compress<T: Element>(items: &[Option<T>], held: &mut [MaybeUninit<T>; GROUP]) -> Option<usize> {
        let suits = const { matches!(T::TYPE, Type::Scalar(_)) && matches!(size_of::<T>(), 4 | 8) };
        let items = items.try_into().ok().filter(|_| suits && !cfg!(debug_assertions))?;
        let able = is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("popcnt");
        // SAFETY: the type and the processor are as required.
        able.then(|| unsafe { compress(items, held) })
    }

    /// # Safety
    /// `T` is a number of 4 or 8 bytes.
    #[target_feature(enable = "avx512f,popcnt")]
    unsafe fn compress<T: Element>(items: &[Option<T>; GROUP], held: &mut [MaybeUninit<T>; GROUP]) -> usize {
        #[repr(align(64))]
        struct Vectors<T>([MaybeUninit<T>; GROUP]);
        let [mut flags, mut values] = [(); 2].map(|()| Vectors([MaybeUninit::<T>::uninit(); GROUP]));
        // SAFETY: any bits are a number. A vector is stored no further on than it was loaded from.
        unsafe {
            let (zero, ones) = (std::mem::zeroed::<T>(), std::mem::transmute_copy::<u64, T>(&u64::MAX));
            for (k, item) in items.iter().enumerate() {
                flags.0[k] = MaybeUninit::new(if item.is_some() { ones } else { zero });
                values.0[k] = MaybeUninit::new(item.unwrap_or(zero));
            }
            let mut count = 0;
            for k in (0..GROUP).step_by(64 / size_of::<T>()) {
                let [flags, values] = [&flags, &values].map(|all| _mm512_load_si512(all.0.as_ptr().add(k).cast()));
                let kept = _mm512_test_epi32_mask(flags, flags);
                _mm512_storeu_si512(held.as_mut_ptr().add(count).cast(), _mm512_maskz_compress_epi32(kept, values));
                count += kept.count_ones() as usize * 4 / size_of::<T>();
            }
            count
        }
    }
}
