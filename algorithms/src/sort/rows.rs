//! The host's radix sort sees keys and values through raw addresses, since threads scatter into one array.

use std::ptr::NonNull;

use granum::backend::SortPlan;
use granum::ir::{ScalarType, Type};
use granum::{Element, Number};

/// The bits of a key, changed so that their unsigned order is that of the keys.
#[inline(always)]
pub(super) fn rank<K: Number>(key: K) -> u128 {
    let mut bits = 0u128;
    // SAFETY: a number has at most 16 bytes and no padding, and the host is little-endian.
    unsafe { (&raw mut bits).cast::<K>().write(key) };
    let sign = const { 1 << (8 * size_of::<K>() - 1) };
    if const { matches!(K::TYPE, Type::Scalar(ScalarType::Float(_))) } {
        let negative = (bits as u64 >> const { (8 * size_of::<K>() - 1) % 64 }).wrapping_neg();
        bits ^ (u128::from(negative) & (sign - 1) | sign)
    } else if const { matches!(K::TYPE, Type::Scalar(ScalarType::Signed(_))) } {
        bits ^ sign
    } else {
        bits
    }
}

/// The byte of a key's rank that starts at bit `shift`.
#[inline(always)]
pub(super) fn digit<K: Number>(key: K, shift: u32) -> usize {
    usize::from(if const { size_of::<K>() <= 8 } {
        (rank(key) as u64 >> shift) as u8
    } else {
        (rank(key) >> shift) as u8
    })
}

/// Keys with their values. Unless `STRIDED`, both strides are 1.
#[derive(Clone, Copy)]
pub(super) struct Rows<K, V, const STRIDED: bool> {
    keys: *mut K,
    values: *mut V,
    strides: [isize; 2],
}

// SAFETY: elements are `Send` and `Sync`, and each access is `unsafe`.
unsafe impl<K: Element, V: Element, const STRIDED: bool> Sync for Rows<K, V, STRIDED> {}

impl<K: Element, V: Element, const STRIDED: bool> Rows<K, V, STRIDED> {
    pub(super) fn of(plan: &SortPlan<'_>) -> Self {
        let (values, stride) = plan.values.map_or((NonNull::dangling().as_ptr(), 1), |v| (v.data.cast(), v.stride));
        Self { keys: plan.keys.data.cast(), values, strides: [plan.keys.stride, stride] }
    }

    /// The rows from `first` on.
    #[inline(always)]
    pub(super) fn skip(self, first: usize) -> Self {
        let [keys, values] = if STRIDED { self.strides } else { [1, 1] };
        Self {
            keys: self.keys.wrapping_offset(first as isize * keys),
            values: self.values.wrapping_offset(first as isize * values),
            ..self
        }
    }

    /// # Safety
    /// The row exists, and no other thread writes it.
    #[inline(always)]
    pub(super) unsafe fn key(self, row: usize) -> K {
        // SAFETY: the caller's duty.
        unsafe { *self.skip(row).keys }
    }

    /// # Safety
    /// As for `key`.
    #[inline(always)]
    pub(super) unsafe fn get(self, row: usize) -> (K, V) {
        // SAFETY: the caller's duty.
        unsafe { (self.key(row), *self.skip(row).values) }
    }

    /// # Safety
    /// The row exists, and no other thread uses it.
    #[inline(always)]
    pub(super) unsafe fn set(self, row: usize, (key, value): (K, V)) {
        let row = self.skip(row);
        // SAFETY: the caller's duty.
        unsafe { (*row.keys, *row.values) = (key, value) };
    }
}
