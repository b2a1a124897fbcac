//! The addresses of views, for other libraries.

use super::{View, layout};
use crate::backend::{Backend, refuse_while_recording};
use crate::profile::{self, Kind};
use crate::{Element, Result, Space};

impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// Waits for the work on this view, reports its fault if any, and gives the address of the element at index zero.
    /// On a device that is a device address. That of an empty view is aligned and not null, and leads nowhere.
    ///
    /// [`strides`](Self::strides) locates the other elements. They stay where they are until their owner is resized or
    /// dropped.
    pub fn as_ptr(&self) -> Result<*const T> {
        self.exposed(false).map(<*mut T>::cast_const)
    }

    /// Like [`as_ptr`](Self::as_ptr), for writing.
    pub fn as_mut_ptr(&mut self) -> Result<*mut T> {
        self.exposed(true)
    }

    /// The backend that the elements live on, which tells a host address from a device's.
    pub fn backend(&self) -> &Backend {
        self.allocation().backend()
    }

    /// Whether the elements are the [`len`](Self::len) that start at [`as_ptr`](Self::as_ptr), in any order of axes.
    pub fn is_contiguous(&self) -> bool {
        layout::is_dense(&self.extents(), &self.strides(), layout::order_of(&self.strides()).into_iter().rev())
    }

    fn exposed(&self, written: bool) -> Result<*mut T> {
        refuse_while_recording(|| format!("take the address of view {:?}", self.label()))?;
        if let Backend::Device(device) = self.allocation().backend() {
            let _span = profile::begin(Kind::Fence, self.label(), self.allocation().backend(), 0)?;
            device.expose(self.allocation(), written)?;
        }
        Ok(self.header.start())
    }
}
