//! The header of a view, the handles that borrow one, and how kernels see them.

use std::fmt;
use std::marker::PhantomData;
use std::mem::offset_of;
use std::ops::{Deref, DerefMut};

use super::{ForeignView, OwnedView, View};
use crate::types::{Cursor, Field, Referent, Shape, Type, UnitStrides, Value, ViewType, ViewVisitor};
use crate::{DeviceType, Element, Space, direct};

/// The numbers of a header's fields in a [`ViewType`].
pub(crate) mod header {
    pub(crate) const DATA: usize = 0;
    pub(crate) const EXTENTS: usize = 1;
    pub(crate) const STRIDES: usize = 2;
    pub(crate) const ALLOCATION: usize = 3;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Header<T, const R: usize> {
    /// The element at index zero. Meaningless if the view is empty.
    pub(crate) data: *mut T,
    pub(crate) extents: [usize; R],
    pub(crate) strides: [isize; R],
    /// The exposed address of the [`Allocation`](super::Allocation), which to a device is only a number.
    pub(crate) allocation: usize,
    /// Set in the copies that host loops make. A device function that the host calls directly finds it unset, and so
    /// cannot follow an address that may be a device's.
    pub(crate) open: bool,
}

// SAFETY: a header is only a description; the handles that hold one follow Rust's rules for borrowing.
unsafe impl<T: Send + Sync, const R: usize> Send for Header<T, R> {}
// SAFETY: as above.
unsafe impl<T: Send + Sync, const R: usize> Sync for Header<T, R> {}

impl<T, const R: usize> Header<T, R> {
    /// Another shape over the same allocation, starting `offset` elements further on.
    pub(crate) fn moved<const M: usize>(
        &self,
        offset: isize,
        extents: [usize; M],
        strides: [isize; M],
    ) -> Header<T, M> {
        Header {
            data: self.data.wrapping_offset(offset),
            extents,
            strides,
            allocation: self.allocation,
            open: self.open,
        }
    }

    /// An address that is valid for a slice of the view's length, even if that is zero.
    pub(super) fn start(&self) -> *mut T {
        if self.extents.contains(&0) { std::ptr::dangling_mut() } else { self.data }
    }

    /// # Safety
    /// The header keeps the invariants of a shared view of space `S`.
    #[inline(always)]
    pub(crate) unsafe fn view<S>(&self) -> &View<T, R, S> {
        // SAFETY: a view is a header followed by an empty tail.
        unsafe { direct::shared(self as *const Self as *const [(); 0] as *const [()] as *const View<T, R, S>) }
    }

    /// # Safety
    /// The header keeps the invariants of a mutable view of space `S`.
    #[inline(always)]
    pub(crate) unsafe fn view_mut<S>(&mut self) -> &mut View<T, R, S> {
        // SAFETY: as above.
        unsafe { direct::exclusive(self as *mut Self as *mut [(); 0] as *mut [()] as *mut View<T, R, S>) }
    }

    #[inline(always)]
    fn localize(&mut self, unit: UnitStrides) {
        self.open = true;
        if unit.first && R > 0 {
            self.strides[0] = 1;
        }
        if unit.last && R > 0 {
            self.strides[R - 1] = 1;
        }
    }
}

impl<T: Element, const R: usize> Header<T, R> {
    const FIELDS: &'static [Field<'static>; 4] = &[
        Field { name: "data", ty: <*mut T>::TYPE, offset: offset_of!(Self, data) },
        Field { name: "extents", ty: <[usize; R]>::TYPE, offset: offset_of!(Self, extents) },
        Field { name: "strides", ty: <[isize; R]>::TYPE, offset: offset_of!(Self, strides) },
        Field { name: "allocation", ty: usize::TYPE, offset: offset_of!(Self, allocation) },
    ];
}

// SAFETY: the description matches.
unsafe impl<T: Element, const R: usize> Value for Header<T, R> {
    const TYPE: &'static Type<'static> = &Type::View(ViewType { header: Self::FIELDS, rank: R, checked: true });
}

// SAFETY: a view is its header.
unsafe impl<T: Element, const R: usize, S: Space> Value for View<T, R, S> {
    const TYPE: &'static Type<'static> =
        &Type::View(ViewType { header: Header::<T, R>::FIELDS, rank: R, checked: S::CHECKED });
}

// SAFETY: a view is its header.
unsafe impl<T: Element, const R: usize, S: Space> Referent for View<T, R, S> {
    const FOOTPRINT: usize = size_of::<Header<T, R>>() + align_of::<Header<T, R>>();
    const REFERENT_IS_VIEW: bool = true;

    #[inline(always)]
    fn visit_referent(&self, visitor: &mut impl ViewVisitor) {
        let Header { data, strides, extents, .. } = &self.header;
        visitor.visit_shape(Shape { first: data.addr(), size: size_of::<T>(), extents, strides });
        let first = R == 0 || strides[0] == 1 || extents[0] <= 1;
        let last = R == 0 || strides[R - 1] == 1 || extents[R - 1] <= 1;
        visitor.visit(self.allocation(), UnitStrides { first, last });
    }

    #[inline(always)]
    fn referent_extents(&self) -> Option<&[usize]> {
        Some(&self.header.extents)
    }

    #[inline(always)]
    unsafe fn local_copy(&self, near: &mut Cursor, _: &mut Cursor, unit: UnitStrides) -> *mut Self {
        // SAFETY: `FOOTPRINT` covers the header, and the copy describes the same elements.
        unsafe {
            let copy = &mut *near.push(&self.header);
            copy.localize(unit);
            copy.view_mut()
        }
    }
}

/// A shared borrow of a view or of part of one.
#[repr(transparent)]
pub struct SubView<'a, T, const R: usize, S> {
    pub(crate) header: Header<T, R>,
    borrow: PhantomData<(&'a T, S)>,
}

/// An exclusive borrow of a view or of part of one.
#[repr(transparent)]
pub struct SubViewMut<'a, T, const R: usize, S> {
    pub(crate) header: Header<T, R>,
    borrow: PhantomData<(&'a mut T, S)>,
}

impl<T, const R: usize, S> SubView<'_, T, R, S> {
    /// # Safety
    /// The header keeps the invariants of a shared view for the handle's lifetime.
    pub(crate) unsafe fn new(header: Header<T, R>) -> Self {
        Self { header, borrow: PhantomData }
    }
}

impl<T, const R: usize, S> SubViewMut<'_, T, R, S> {
    /// # Safety
    /// The header keeps the invariants of a mutable view for the handle's lifetime.
    pub(crate) unsafe fn new(header: Header<T, R>) -> Self {
        Self { header, borrow: PhantomData }
    }
}

impl<T: Copy, const R: usize, S> Clone for SubView<'_, T, R, S> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T: Copy, const R: usize, S> Copy for SubView<'_, T, R, S> {}

macro_rules! handles {
    ($($handle:ty),*) => {$(
        impl<T, const R: usize, S> Deref for $handle {
            type Target = View<T, R, S>;

            #[inline(always)]
            fn deref(&self) -> &View<T, R, S> {
                // SAFETY: the handle keeps the invariants.
                unsafe { self.header.view() }
            }
        }

        impl<T: Element, const R: usize, S: Space> fmt::Debug for $handle {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                (**self).fmt(f)
            }
        }

        // SAFETY: the header comes first, and a kernel cannot make an owner.
        unsafe impl<T: Element, const R: usize, S: Space> Value for $handle {
            const TYPE: &'static Type<'static> = View::<T, R, S>::TYPE;
        }

        // SAFETY: the handle is one view.
        unsafe impl<T: Element, const R: usize, S: Space> DeviceType for $handle {
            const IS_VIEW: bool = true;

            #[inline(always)]
            fn visit_views(&self, visitor: &mut impl ViewVisitor) {
                (**self).visit_referent(visitor);
            }

            #[inline(always)]
            fn view_extents(&self) -> Option<&[usize]> {
                Some(&self.header.extents)
            }

            #[inline(always)]
            unsafe fn localize(this: *mut Self, _: &mut Cursor, _: &mut Cursor, unit: UnitStrides) {
                // SAFETY: `this` is a private copy.
                unsafe { (*this).header.localize(unit) }
            }
        }
    )*};
}
handles!(SubView<'_, T, R, S>, SubViewMut<'_, T, R, S>, OwnedView<T, R, S>, ForeignView<T, R, S>);

macro_rules! exclusive_handles {
    ($($handle:ty),*) => {$(
        impl<T, const R: usize, S> DerefMut for $handle {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut View<T, R, S> {
                // SAFETY: the handle keeps the invariants.
                unsafe { self.header.view_mut() }
            }
        }
    )*};
}
exclusive_handles!(SubViewMut<'_, T, R, S>, OwnedView<T, R, S>, ForeignView<T, R, S>);
