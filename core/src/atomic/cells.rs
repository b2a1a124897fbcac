//! A view whose elements are touched only atomically.

use granum_macros::library;

use super::AtomicNumber;
use crate::ir::AtomicOp;
use crate::types::{Cursor, Type, Value};
use crate::{DeviceType, Element, Space, SubViewMut, View, device};

/// Whether other host threads work on the same cells. It is set in the copies that host loops make of a launch's
/// outputs, and stays unset in the outputs of a nested loop, which the host runs on one thread.
#[repr(transparent)]
pub(super) struct Contended(pub(super) bool);

// SAFETY: the struct is its field.
unsafe impl Value for Contended {
    const TYPE: &'static Type<'static> = <(bool,)>::TYPE;
}

// SAFETY: holds no view or reference.
unsafe impl DeviceType for Contended {
    #[inline(always)]
    unsafe fn localize(this: *mut Self, _: &mut Cursor, _: &mut Cursor, _: crate::types::UnitStrides) {
        // SAFETY: `this` is a private copy.
        unsafe { (*this).0 = true }
    }
}

#[derive(DeviceType)]
pub(super) struct Cells<T: Element, const R: usize, S: Space> {
    pub(super) view: SubViewMut<'static, T, R, S>,
    pub(super) contended: Contended,
}

#[device]
impl<T: Element, const R: usize, S: Space> Cells<T, R, S> {
    /// # Safety
    /// The view stays borrowed for as long as the result is used.
    pub(super) unsafe fn of(view: &mut View<T, R, S>) -> Self {
        // SAFETY: the caller keeps the borrow.
        Self { view: unsafe { view.header.exclusive() }, contended: Contended(false) }
    }
}

macro_rules! operations {
    ($($name:ident $built_in:ident $op:ident),*) => {
        #[library]
        impl<T: AtomicNumber, const R: usize, S: Space> Cells<T, R, S> {$(
            /// Operates on the element at an index, and gives what it was.
            #[track_caller]
            pub(super) fn $name(&self, index: [usize; R], value: T, expected: T) -> T {
                // SAFETY: only these cells reach the element.
                unsafe { Self::$built_in(self.view.checked_address(index), value, expected, self.contended.0) }
            }

            #[builtin(Atomic(AtomicOp::$op))]
            unsafe fn $built_in(cell: *mut T, value: T, expected: T, contended: bool) -> T {
                // SAFETY: the cell is valid, and no other thread has it unless it is contended.
                unsafe {
                    if contended {
                        T::atomically(AtomicOp::$op, cell, value, expected)
                    } else {
                        cell.replace(T::after(*cell, AtomicOp::$op, value, expected))
                    }
                }
            }
        )*}
    };
}
operations!(
    load load_at Load, store store_at Store, swap swap_at Swap, exchange exchange_at CompareExchange, add add_at Add,
    sub sub_at Sub, least min_at Min, greatest max_at Max, and and_at And, or or_at Or, xor xor_at Xor
);
