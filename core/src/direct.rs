//! Pointer operations for the path that every iteration takes.
//!
//! That path is compiled in the user's crate, and so without optimisation in a debug build. There `std`'s forms of these
//! operations each call a function or test a precondition, which together cost more than a typical kernel does.

use std::mem::transmute;

/// `&*pointer`.
///
/// # Safety
/// As for that expression.
#[inline(always)]
#[expect(clippy::transmute_ptr_to_ref, reason = "a dereference tests for null and for alignment")]
pub(crate) unsafe fn shared<'a, T: ?Sized>(pointer: *const T) -> &'a T {
    // SAFETY: the caller's duties are the same.
    unsafe { transmute(pointer) }
}

/// `&mut *pointer`.
///
/// # Safety
/// As for that expression.
#[inline(always)]
#[expect(clippy::transmute_ptr_to_ref, reason = "a dereference tests for null and for alignment")]
pub(crate) unsafe fn exclusive<'a, T: ?Sized>(pointer: *mut T) -> &'a mut T {
    // SAFETY: the caller's duties are the same.
    unsafe { transmute(pointer) }
}

/// `pointer.offset(count)`.
///
/// # Safety
/// As for that method.
#[inline(always)]
pub(crate) unsafe fn offset<T>(pointer: *mut T, count: isize) -> *mut T {
    cfg_select! {
        debug_assertions => { (pointer as isize).wrapping_add(count.wrapping_mul(const { size_of::<T>() as isize })) as *mut T }
        // SAFETY: the caller's duties are the same.
        _ => { unsafe { pointer.offset(count) } }
    }
}

/// `left.unchecked_add(right)`.
///
/// # Safety
/// The sum does not overflow.
#[inline(always)]
pub(crate) unsafe fn sum(left: usize, right: usize) -> usize {
    cfg_select! {
        debug_assertions => { left.wrapping_add(right) }
        // SAFETY: the caller's duties are the same.
        _ => { unsafe { left.unchecked_add(right) } }
    }
}
