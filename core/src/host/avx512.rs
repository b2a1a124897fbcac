//! Scans and compactions of numbers within vectors, for which no optimiser finds the instructions.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute_copy};

use super::chain::GROUP;
use super::compact::is_word;
use crate::Element;

/// Whether the functions below can take this type, on this processor.
#[inline]
pub(super) fn suits<T: Element>() -> bool {
    (const { is_word::<T>() && !cfg!(debug_assertions) })
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("popcnt")
}

/// Packs the values whose flags are all ones, and counts them.
///
/// # Safety
/// `T` [`suits`], and each item is a value and its flag, whose bits are all alike.
#[target_feature(enable = "avx512f,popcnt")]
pub(super) unsafe fn compress<T>(items: *const [[T; 2]; GROUP], held: &mut [MaybeUninit<T>; GROUP]) -> usize {
    let values = match size_of::<T>() {
        4 => _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30),
        _ => _mm512_setr_epi32(0, 1, 4, 5, 8, 9, 12, 13, 16, 17, 20, 21, 24, 25, 28, 29),
    };
    let (flags, mut count) = (_mm512_add_epi32(values, _mm512_set1_epi32(size_of::<T>() as i32 / 4)), 0);
    for k in 0..GROUP * size_of::<T>() / 64 {
        // SAFETY: the items have these vectors. A vector is stored no further on than its place among all values.
        unsafe {
            let pair = items.cast::<__m512i>().add(2 * k);
            let (low, high) = (_mm512_loadu_si512(pair), _mm512_loadu_si512(pair.add(1)));
            let (values, flags) =
                (_mm512_permutex2var_epi32(low, values, high), _mm512_permutex2var_epi32(low, flags, high));
            let kept = _mm512_test_epi32_mask(flags, flags);
            _mm512_storeu_si512(held.as_mut_ptr().add(count).cast(), _mm512_maskz_compress_epi32(kept, values));
            count += kept.count_ones() as usize * 4 / size_of::<T>();
        }
    }
    count
}

/// Scans a group in a free order, by doubling within each vector, and gives its total.
///
/// # Safety
/// `T` [`suits`].
#[target_feature(enable = "avx512f")]
pub(super) unsafe fn scan<T: Element, const INCLUSIVE: bool>(
    identity: T,
    item: impl Fn(usize) -> T,
    combine: impl Fn(T, T) -> T,
    held: &mut [MaybeUninit<T>; GROUP],
) -> T {
    let lanes = 64 / size_of::<T>();
    // SAFETY: a vector is the first `lanes` of 16 numbers, any bits are a number, and the stores stay within `held`.
    unsafe {
        macro_rules! vector {
            (|$k:ident| $lane:expr) => {{
                let mut numbers = [identity; 16];
                for $k in 0..lanes {
                    numbers[$k] = $lane;
                }
                let mut vector: __m512i = transmute_copy(&numbers);
                // The optimiser would mix the steps, and then find no vectors in them.
                asm!("/* {0} */", inout(zmm_reg) vector, options(pure, nomem, nostack, preserves_flags));
                vector
            }};
        }
        let lane = |vector: __m512i, k: usize| *(&raw const vector).cast::<T>().add(k);
        let add = |left: __m512i, right: __m512i| vector!(|k| combine(lane(left, k), lane(right, k)));
        let nothing = vector!(|_k| identity);
        let words = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        // An index that has wrapped below zero selects from the second vector.
        let moved = |values, by: i32| {
            _mm512_permutex2var_epi32(
                values,
                _mm512_sub_epi32(words, _mm512_set1_epi32(by * size_of::<T>() as i32 / 4)),
                nothing,
            )
        };
        let mut earlier = nothing;
        for first in (0..GROUP).step_by(lanes) {
            let mut sums = vector!(|k| item(first + k));
            sums = add(moved(sums, 1), sums);
            sums = add(moved(sums, 2), sums);
            sums = add(moved(sums, 4), sums);
            if lanes > 8 {
                sums = add(moved(sums, 8), sums);
            }
            let results = add(earlier, if INCLUSIVE { sums } else { moved(sums, 1) });
            _mm512_storeu_si512(held.as_mut_ptr().add(first).cast(), results);
            earlier = add(earlier, vector!(|_k| lane(sums, lanes - 1)));
        }
        lane(earlier, 0)
    }
}
