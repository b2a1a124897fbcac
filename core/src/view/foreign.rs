//! Views over memory that something else owns.

use std::alloc::Layout as MemoryLayout;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Allocation, Header, MAX_RANK, SubView, SubViewMut, View, layout};
use crate::backend::{Backend, element_alignment, refuse_while_recording};
use crate::error::invalid;
use crate::{Element, Result, Space};

/// A view over the memory of another library. Dropping it waits for the work on it, and frees nothing.
#[repr(C)]
pub struct ForeignView<T, const R: usize, S> {
    pub(crate) header: Header<T, R>,
    _allocation: Arc<Allocation>,
    space: PhantomData<S>,
}

impl<T: Element, const R: usize, S: Space> ForeignView<T, R, S> {
    /// The view in `space` whose element at index zero is at `data`. Strides count elements, and may be negative.
    ///
    /// It is an error if `data` is null or misaligned and the view is not empty, or if elements may overlap. On a
    /// device, `data` must also be a multiple of [`element_alignment`]. A graph cannot use the view.
    ///
    /// # Safety
    /// Each index reaches an initialised element in one block of the space's memory. Until the view has been dropped,
    /// which forgetting it is not, the block stays there and nothing else writes those elements, nor reads them if the
    /// view is written. Work in the order of the space's own queue is exempt.
    pub unsafe fn from_raw_parts(
        space: &S,
        label: &str,
        data: *mut T,
        extents: [usize; R],
        strides: [isize; R],
    ) -> Result<Self> {
        const { assert!(R <= MAX_RANK, "a view has at most 8 axes") };
        refuse_while_recording(|| format!("create view {label:?}"))?;
        let size = layout::footprint(label, &extents, &strides, MemoryLayout::new::<T>())?.size();
        let backend = space.backend();
        let mut lowest = data;
        if !extents.contains(&0) {
            let on_device = matches!(backend, Backend::Device(_)) && size > 0;
            let align = align_of::<T>().max(if on_device { element_alignment(size_of::<T>()) } else { 1 });
            if data.is_null() {
                return Err(invalid!(
                    "cannot create view {label:?} with extents {extents:?} at a null address: only an empty view can \
                     have one"
                ));
            }
            if !data.addr().is_multiple_of(align) {
                return Err(invalid!(
                    "cannot create view {label:?} at {data:p}: on {}, its elements must be aligned to {align} bytes",
                    backend.name()
                ));
            }
            for (extent, stride) in extents.into_iter().zip(strides) {
                lowest = lowest.wrapping_offset(stride.min(0).wrapping_mul(extent as isize - 1));
            }
        }
        let memory = match backend {
            Backend::Host(_) => None,
            // SAFETY: the caller vouches for the block, in which the elements span these bytes.
            Backend::Device(device) => Some(unsafe { Arc::clone(device).adopt(label, lowest.cast(), size) }?),
        };
        let allocation = Arc::new(Allocation::unshared(backend, label, memory, size));
        let header = Header { data, extents, strides, allocation: allocation.id(), open: false };
        Ok(Self { header, _allocation: allocation, space: PhantomData })
    }
}

impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// The same elements as a view of `space`, for a function that wants all its views in one space. Nothing is copied,
    /// so it is an error unless both spaces are on the host, or on one device.
    pub fn in_space<Q: Space>(&self, space: &Q) -> Result<SubView<'_, T, R, Q>> {
        self.as_view().in_space(space)
    }

    /// Like [`in_space`](Self::in_space), for writing.
    pub fn in_space_mut<Q: Space>(&mut self, space: &Q) -> Result<SubViewMut<'_, T, R, Q>> {
        self.as_view_mut().into_space(space)
    }

    fn header_in(&self, space: &Backend) -> Result<Header<T, R>> {
        let home = self.allocation().backend();
        let reached = match (space, home) {
            (Backend::Device(device), Backend::Device(home)) => Arc::ptr_eq(device, home) || device.reaches(&**home),
            both => matches!(both, (Backend::Host(_), Backend::Host(_))),
        };
        if !reached {
            let (label, space, home) = (self.label(), space.name(), home.name());
            return Err(invalid!("cannot use view {label:?} on {space}: it lives on {home}; `deep_copy` it there"));
        }
        Ok(Header { open: false, ..self.header })
    }
}

impl<'a, T: Element, const R: usize, S: Space> SubView<'a, T, R, S> {
    /// Like [`View::in_space`], for as long as the original is borrowed.
    pub fn in_space<Q: Space>(self, space: &Q) -> Result<SubView<'a, T, R, Q>> {
        // SAFETY: the elements are the same, and lie where those of `Q` do.
        self.header_in(space.backend()).map(|header| unsafe { SubView::new(header) })
    }
}

impl<'a, T: Element, const R: usize, S: Space> SubViewMut<'a, T, R, S> {
    /// Like [`View::in_space_mut`], for as long as the original is borrowed.
    pub fn into_space<Q: Space>(self, space: &Q) -> Result<SubViewMut<'a, T, R, Q>> {
        // SAFETY: as above, and this handle is consumed.
        self.header_in(space.backend()).map(|header| unsafe { SubViewMut::new(header) })
    }
}
