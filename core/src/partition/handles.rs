//! How partitions hold views and reach their elements.

use granum_macros::library;

use crate::view::Header;
use crate::{Element, Space, SubViewMut, View, device};

#[device]
impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// `as_view_mut`, for kernels too.
    pub(crate) fn lend(&mut self) -> SubViewMut<'_, T, R, S> {
        // SAFETY: the handle borrows `self` exclusively.
        unsafe { self.header.exclusive() }
    }

    /// An empty view of the same allocation, for a partition to point at each piece in turn.
    pub(crate) fn pointer<'a, const M: usize>(&self) -> SubViewMut<'a, T, M, S> {
        let mut empty = self.header.emptied::<M>();
        empty.allocation = self.header.allocation;
        // SAFETY: the partition reaches no element through it before it has set it to a piece.
        unsafe { empty.exclusive() }
    }
}

#[library]
impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// The address of an element, or a fault at the caller's line.
    // SAFETY: no axis is taken as proved.
    #[host(unsafe { self.element(&index, 0) })]
    #[track_caller]
    pub(crate) fn checked_address(&self, index: [usize; R]) -> *mut T {
        Self::address_of(&self[index])
    }

    /// The address of an element whose index is known to be in range. Outside a kernel, a device's view still panics.
    // SAFETY: no axis is taken as proved unless the view is open.
    #[host(unsafe { self.element(&index, if const { S::DEVICE } && !self.header.open { 0 } else { usize::MAX }) })]
    pub(crate) unsafe fn unchecked_address(&self, index: [usize; R]) -> *mut T {
        self.header.address(index)
    }

    #[op(Cast)]
    fn address_of(element: &T) -> *mut T {
        std::ptr::from_ref(element).cast_mut()
    }
}

#[library]
impl<T: Element, const R: usize> Header<T, R> {
    /// # Safety
    /// As for `SubViewMut::new`.
    #[op(Cast)]
    pub(crate) unsafe fn exclusive<'a, S: Space>(self) -> SubViewMut<'a, T, R, S> {
        // SAFETY: the caller's duty is the same.
        unsafe { SubViewMut::new(self) }
    }

    /// A header without elements. On a device none of its fields is set.
    #[builder(Blank)]
    pub(crate) fn emptied<const M: usize>(&self) -> Header<T, M> {
        self.moved(0, [0; M], [1; M])
    }

    /// The address of an element.
    pub(crate) fn address(&self, index: [usize; R]) -> *mut T {
        let mut offset = 0isize;
        for axis in 0..R {
            offset = offset.wrapping_add((index[axis] as isize).wrapping_mul(self.strides[axis]));
        }
        self.data.wrapping_offset(offset)
    }
}

/// Declares the piece of an output that all iterations share, around a handle.
///
/// Like a view it is unsized, so that `mem::swap` cannot carry a handle beyond its launch. It is neither `Send` nor `Sync`,
/// so a piece stays with the thread that was given it.
macro_rules! shared_piece {
    ($(#[$doc:meta])* $name:ident[$($parameter:tt)*][$($argument:tt)*]($handle:ty)) => {
        $(#[$doc])*
        #[repr(C)]
        pub struct $name<$($parameter)*>($handle, [std::marker::PhantomData<*const ()>]);

        // SAFETY: the piece is its handle, as field 0.
        unsafe impl<$($parameter)*> $crate::types::Value for $name<$($argument)*> {
            const TYPE: &'static $crate::types::Type<'static> = <($handle,)>::TYPE;
        }

        #[granum_macros::library]
        impl<$($parameter)*> $name<$($argument)*> {
            #[op(Cast)]
            fn around(handle: &mut ($handle,)) -> &mut Self {
                let start = std::ptr::from_mut(&mut handle.0).cast::<()>();
                // SAFETY: the piece is the handle followed by an empty tail.
                unsafe { &mut *(std::ptr::slice_from_raw_parts_mut(start, 0) as *mut Self) }
            }
        }
    };
}
pub(crate) use shared_piece;
