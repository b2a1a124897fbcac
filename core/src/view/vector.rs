//! Views that take over the memory of a `Vec`, and give it back.

use std::any::Any;
use std::sync::Arc;

use super::{Allocation, Header, OwnedView, SubView};
use crate::backend::{Backend, Memory, refuse_while_recording};
use crate::error::invalid;
use crate::{Element, Layout, Result, Space};

struct Vector<T> {
    elements: Vec<T>,
    /// Views write through this, which a shared reference to `elements` cannot give.
    start: *mut T,
}

// SAFETY: the elements are owned, and views govern access to them.
unsafe impl<T: Element> Send for Vector<T> {}
// SAFETY: as above.
unsafe impl<T: Element> Sync for Vector<T> {}

impl<T: Element> Memory for Vector<T> {
    fn address(&self) -> *mut u8 {
        self.start.cast()
    }
}

impl<T: Element, const R: usize, S: Space> OwnedView<T, R, S> {
    pub(super) fn of_vec(backend: &Backend, label: &str, extents: [usize; R], mut elements: Vec<T>) -> Result<Self> {
        let source = SubView::from_slice(&elements, extents)
            .map_err(|error| invalid!("cannot create view {label:?}: {error}"))?;
        let (order, strides) = (Layout::RowMajor.order(backend), source.strides());
        if !matches!(backend, Backend::Host(executor) if executor.pinned_for().is_none()) {
            return Self::copy_of(backend, label, &source, order);
        }
        refuse_while_recording(|| format!("create view {label:?}"))?;
        let (size, start) = (size_of_val(&elements[..]), elements.as_mut_ptr());
        let allocation = Allocation::owning(backend, label, Box::new(Vector { elements, start }), size);
        Ok(Self::over(allocation, extents, strides, order))
    }

    /// The elements in row-major order. A view that took over a `Vec` gives that back without a copy, unless it has
    /// been resized, is not row-major, or is used by a graph.
    pub fn into_vec(mut self) -> Result<Vec<T>> {
        refuse_while_recording(|| format!("read view {:?} on the host", self.label()))?;
        if self.is_row_major() && self.allocation.memory().is_some_and(|memory| (memory as &dyn Any).is::<Vector<T>>())
        {
            match Arc::try_unwrap(self.allocation).map(Allocation::into_memory) {
                Ok(memory) => {
                    let vector = memory.and_then(|memory| (memory as Box<dyn Any>).downcast::<Vector<T>>().ok());
                    return Ok(vector.expect("the memory is a vector").elements);
                }
                Err(shared) => self.allocation = shared,
            }
        }
        self.to_vec()
    }

    /// Like [`View::permuted`](super::View::permuted), but keeps owning the elements. With reversed extents and axes,
    /// this makes a column-major view of a `Vec`.
    pub fn into_permuted(mut self, axes: [usize; R]) -> Result<Self> {
        let Header { extents, strides, .. } = self.permuted(axes)?.header;
        let order = self.order;
        for (new, old) in axes.into_iter().enumerate() {
            (0..R).filter(|&k| usize::from(order[k]) == old).for_each(|k| self.order[k] = new as u8);
        }
        self.header = Header { extents, strides, ..self.header };
        Ok(self)
    }
}
