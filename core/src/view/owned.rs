//! Views that own their memory, and the constructors of views.

use std::alloc::Layout as MemoryLayout;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Allocation, Header, Layout, MAX_RANK, SubView, SubViewMut, View, copy, layout};
use crate::backend::{AfterFault, Backend};
use crate::error::invalid;
use crate::{Element, Host, Result, Space};

/// A view that owns its memory. The constructors of [`View`] make one.
#[repr(C)]
pub struct OwnedView<T, const R: usize, S> {
    pub(crate) header: Header<T, R>,
    pub(super) allocation: Arc<Allocation>,
    /// The axes from slowest to fastest, which the strides do not tell where an extent is 0 or 1.
    pub(super) order: [u8; R],
    space: PhantomData<S>,
}

impl<T: Element, const R: usize, S: Space> OwnedView<T, R, S> {
    /// Unless `zeroed`, the caller must write every element before any is read.
    fn allocate(
        backend: &Backend,
        label: &str,
        extents: [usize; R],
        strides: [isize; R],
        order: [usize; R],
        zeroed: bool,
    ) -> Result<Self> {
        const { assert!(R <= MAX_RANK, "a view has at most 8 axes") };
        let allocation = Allocation::new(
            backend,
            label,
            layout::footprint(label, &extents, &strides, MemoryLayout::new::<T>())?,
            zeroed,
        )?;
        Ok(Self::over(allocation, extents, strides, order))
    }

    /// The allocation must have the footprint of this shape, and no other view.
    pub(super) fn over(
        allocation: Arc<Allocation>,
        extents: [usize; R],
        strides: [isize; R],
        order: [usize; R],
    ) -> Self {
        let header =
            Header { data: allocation.address().cast(), extents, strides, allocation: allocation.id(), open: false };
        Self { header, allocation, order: order.map(|axis| axis as u8), space: PhantomData }
    }

    pub(crate) fn dense(
        backend: &Backend,
        label: &str,
        extents: [usize; R],
        order: [usize; R],
        zeroed: bool,
    ) -> Result<Self> {
        let mut strides = [0; R];
        layout::set_dense_strides(&mut strides, &extents, &order);
        Self::allocate(backend, label, extents, strides, order, zeroed)
    }

    /// A row-major view whose elements are not set, which spares a device the time to clear them.
    ///
    /// # Safety
    /// No element is read, by a kernel, a copy or the host, before it has been written.
    pub unsafe fn uninit(space: &S, label: &str, extents: [usize; R]) -> Result<Self> {
        Self::dense(space.backend(), label, extents, Layout::RowMajor.order(space.backend()), false)
    }

    /// A new view with the elements of `source`.
    pub(super) fn copy_of<Q: Space>(
        backend: &Backend,
        label: &str,
        source: &View<T, R, Q>,
        order: [usize; R],
    ) -> Result<Self> {
        let mut view = Self::dense(backend, label, source.extents(), order, false)?;
        copy::copy(&mut view, source, AfterFault::Run)?;
        Ok(view)
    }

    /// Changes the extents. Elements whose index is still in range keep their value, and new ones are zero. The order
    /// of the axes in memory stays; on an error, so does everything.
    pub fn resize(&mut self, extents: [usize; R]) -> Result<()> {
        let mut resized =
            Self::dense(self.allocation.backend(), self.label(), extents, self.order.map(usize::from), true)?;
        let common = std::array::from_fn(|axis| 0..extents[axis].min(self.extent(axis)));
        copy::copy::<T, R, S, S>(&mut *resized.subview_mut(common.clone())?, &*self.subview(common)?, AfterFault::Run)?;
        *self = resized;
        Ok(())
    }
}

/// A new view lives in the space that its constructor is given, whatever `S` the constructor is called on.
///
/// `View::from_slice(&space, ..)` leaves `S` open, and needs a single inherent impl to close it. `View::<f64, 1>::zeros`
/// sets `S` to its default, and needs an impl for any `S`. So each constructor is in both places.
macro_rules! constructors {
    ($($(#[$doc:meta])* fn $name:ident($($parameter:ident: $ty:ty),*) -> $rank:tt $([$($bound:tt)*])? $body:block)*) => {
        /// The constructors of [`View`], for every way of spelling its type. The prelude has this trait.
        pub trait Constructors<T: Element, const R: usize> {$(
            $(#[$doc])*
            fn $name<Q: Space>($($parameter: $ty),*) -> Result<OwnedView<T, $rank, Q>> $(where $($bound)*)? {
                View::<T, $rank, Host>::$name($($parameter),*)
            }
        )*}

        impl<T: Element, const R: usize, S> Constructors<T, R> for View<T, R, S> {}

        $(constructors!(@inherent $rank $(#[$doc])* pub fn $name<Q: Space>($($parameter: $ty),*) -> Result<OwnedView<T, $rank, Q>> $body);)*
    };
    (@inherent R $function:item) => { impl<T: Element, const R: usize> View<T, R, Host> { $function } };
    (@inherent 1 $function:item) => { impl<T: Element> View<T, 1, Host> { $function } };
}

constructors! {
    /// A row-major view of zeros in `space`.
    fn zeros(space: &Q, label: &str, extents: [usize; R]) -> R {
        Self::with_layout(space, label, extents, Layout::RowMajor)
    }

    /// A view of zeros in the given layout.
    fn with_layout(space: &Q, label: &str, extents: [usize; R], layout: Layout) -> R {
        OwnedView::dense(space.backend(), label, extents, layout.order(space.backend()), true)
    }

    /// A view of zeros with the given strides, in elements. Each stride must step over all axes with smaller ones.
    fn with_strides(space: &Q, label: &str, extents: [usize; R], strides: [usize; R]) -> R {
        let strides = strides.map(|stride| stride.try_into().unwrap_or(isize::MAX));
        OwnedView::allocate(space.backend(), label, extents, strides, layout::order_of(&strides), true)
    }

    /// A row-major view with a copy of `elements`, which are in row-major order.
    fn from_shape(space: &Q, label: &str, extents: [usize; R], elements: &[T]) -> R {
        let source =
            SubView::from_slice(elements, extents).map_err(|error| invalid!("cannot create view {label:?}: {error}"))?;
        OwnedView::copy_of(space.backend(), label, &source, Layout::RowMajor.order(space.backend()))
    }

    /// A row-major view of `elements`. A host space takes over their memory, which [`OwnedView::into_vec`] gives back;
    /// a device and its pinned memory get a copy.
    fn from_vec(space: &Q, label: &str, extents: [usize; R], elements: Vec<T>) -> R {
        OwnedView::of_vec(space.backend(), label, extents, elements)
    }

    /// A view with one axis and a copy of `elements`.
    fn from_slice(space: &Q, label: &str, elements: &[T]) -> 1 [usize: super::ViewIndex<R>] {
        Self::from_shape(space, label, [elements.len()], elements)
    }
}

impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// A copy in the same space, with the same label and order of axes, and without gaps.
    pub fn try_clone(&self) -> Result<OwnedView<T, R, S>> {
        OwnedView::copy_of(self.allocation().backend(), self.label(), self, layout::order_of(&self.strides()))
    }
}

/// The header of a row-major view of `len` borrowed elements.
pub(super) fn borrowed<T, const R: usize>(data: *mut T, len: usize, extents: [usize; R]) -> Result<Header<T, R>> {
    const { assert!(R <= MAX_RANK, "a view has at most 8 axes") };
    if extents.iter().fold(1, |len: usize, &extent| len.saturating_mul(extent)) != len {
        return Err(invalid!("a slice of {len} elements does not match the extents {extents:?}"));
    }
    let mut strides = [0; R];
    layout::set_dense_strides(&mut strides, &extents, &Layout::RowMajor.order::<R>(Host.backend()));
    Ok(Header { data, extents, strides, allocation: Allocation::borrowed().id(), open: true })
}

impl<'a, T: Element, const R: usize> SubView<'a, T, R, Host> {
    /// Looks at a slice as a row-major view, without a copy.
    pub fn from_slice(elements: &'a [T], extents: [usize; R]) -> Result<Self> {
        // SAFETY: the header covers exactly the borrowed elements.
        borrowed(elements.as_ptr().cast_mut(), elements.len(), extents).map(|header| unsafe { Self::new(header) })
    }
}

impl<'a, T: Element, const R: usize> SubViewMut<'a, T, R, Host> {
    /// Looks at a mutable slice as a row-major view, without a copy.
    pub fn from_slice(elements: &'a mut [T], extents: [usize; R]) -> Result<Self> {
        // SAFETY: the header covers exactly the borrowed elements.
        borrowed(elements.as_mut_ptr(), elements.len(), extents).map(|header| unsafe { Self::new(header) })
    }
}
