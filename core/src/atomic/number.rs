//! The numbers that have atomic operations, and those operations on the host.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{
    AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize,
};

use crate::ir::AtomicOp;
use crate::{Number, device};

/// An integer of up to 64 bits, or a float.
#[device]
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no atomic operations",
    note = "integers of up to 64 bits, `f32` and `f64` have them; give a view of arrays another axis instead"
)]
pub trait AtomicNumber: Number {
    #[doc(hidden)]
    fn has_bits_of(self, other: Self) -> bool;

    /// What an operation makes of this number.
    #[doc(hidden)]
    #[host]
    fn after(self, op: AtomicOp, value: Self, expected: Self) -> Self;

    /// Runs an operation, and gives the number as it was.
    ///
    /// # Safety
    /// The cell is valid, and other threads touch it only through this function.
    #[doc(hidden)]
    #[host]
    unsafe fn atomically(op: AtomicOp, cell: *mut Self, value: Self, expected: Self) -> Self;
}

/// [`AtomicNumber::after`], for the operations that all numbers have.
#[inline(always)]
fn after<T: AtomicNumber>(old: T, op: AtomicOp, value: T, expected: T) -> T {
    match op {
        AtomicOp::Load => old,
        AtomicOp::Store | AtomicOp::Swap => value,
        AtomicOp::CompareExchange if old.has_bits_of(expected) => value,
        AtomicOp::CompareExchange => old,
        AtomicOp::Add => old.kernel_add(value, false),
        AtomicOp::Sub => old.kernel_sub(value, false),
        AtomicOp::Min => old.lesser(value),
        AtomicOp::Max => old.greater(value),
        AtomicOp::And | AtomicOp::Or | AtomicOp::Xor => unreachable!("only integers have bit operations"),
    }
}

macro_rules! integers {
    ($($t:ident $atomic:ident),*) => {$(
        #[device]
        impl AtomicNumber for $t {
            fn has_bits_of(self, other: Self) -> bool {
                self == other
            }

            #[host]
            #[inline(always)]
            fn after(self, op: AtomicOp, value: Self, expected: Self) -> Self {
                match op {
                    AtomicOp::And => self & value,
                    AtomicOp::Or => self | value,
                    AtomicOp::Xor => self ^ value,
                    _ => after(self, op, value, expected),
                }
            }

            #[host]
            #[inline(always)]
            unsafe fn atomically(op: AtomicOp, cell: *mut Self, value: Self, expected: Self) -> Self {
                // SAFETY: the caller vouches for the cell, and a 64-bit host aligns these integers to their size.
                let cell = unsafe { $atomic::from_ptr(cell) };
                match op {
                    AtomicOp::Load => cell.load(Relaxed),
                    AtomicOp::Store => {
                        cell.store(value, Relaxed);
                        value
                    }
                    AtomicOp::Swap => cell.swap(value, Relaxed),
                    AtomicOp::CompareExchange => {
                        cell.compare_exchange(expected, value, Relaxed, Relaxed).unwrap_or_else(|found| found)
                    }
                    AtomicOp::Add => cell.fetch_add(value, Relaxed),
                    AtomicOp::Sub => cell.fetch_sub(value, Relaxed),
                    AtomicOp::Min => cell.fetch_min(value, Relaxed),
                    AtomicOp::Max => cell.fetch_max(value, Relaxed),
                    AtomicOp::And => cell.fetch_and(value, Relaxed),
                    AtomicOp::Or => cell.fetch_or(value, Relaxed),
                    AtomicOp::Xor => cell.fetch_xor(value, Relaxed),
                }
            }
        }
    )*};
}
integers!(i8 AtomicI8, i16 AtomicI16, i32 AtomicI32, i64 AtomicI64, isize AtomicIsize);
integers!(u8 AtomicU8, u16 AtomicU16, u32 AtomicU32, u64 AtomicU64, usize AtomicUsize);

macro_rules! floats {
    ($($t:ident $atomic:ident),*) => {$(
        #[device]
        impl AtomicNumber for $t {
            fn has_bits_of(self, other: Self) -> bool {
                self.to_bits() == other.to_bits()
            }

            #[host]
            #[inline(always)]
            fn after(self, op: AtomicOp, value: Self, expected: Self) -> Self {
                after(self, op, value, expected)
            }

            #[host]
            #[inline(always)]
            unsafe fn atomically(op: AtomicOp, cell: *mut Self, value: Self, expected: Self) -> Self {
                // SAFETY: the caller's duties are the same, for the integer of this size.
                $t::from_bits(unsafe {
                    match op {
                        AtomicOp::Load | AtomicOp::Store | AtomicOp::Swap | AtomicOp::CompareExchange => {
                            AtomicNumber::atomically(op, cell.cast(), value.to_bits(), expected.to_bits())
                        }
                        // Comparing bits lets this end on a NaN.
                        _ => $atomic::from_ptr(cell.cast())
                            .try_update(Relaxed, Relaxed, |bits| {
                                Some(after($t::from_bits(bits), op, value, expected).to_bits()).filter(|&next| next != bits)
                            })
                            .unwrap_or_else(|unchanged| unchanged),
                    }
                })
            }
        }
    )*};
}
floats!(f32 AtomicU32, f64 AtomicU64);
