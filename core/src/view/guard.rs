//! Host access to a view of any space.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use super::{Header, OwnedView, SubViewMut, View, copy, layout};
use crate::backend::{AfterFault, Backend, refuse_while_recording};
use crate::graph::unrecorded;
use crate::{Element, Host, Result, Space};

/// The elements of a view on the host: the view's own memory on a host backend, and a copy on a device.
struct Mirror<T, const R: usize> {
    header: Header<T, R>,
    copy: Option<OwnedView<T, R, Host>>,
}

impl<T: Element, const R: usize> Mirror<T, R> {
    fn of<S: Space>(view: &View<T, R, S>) -> Result<Self> {
        refuse_while_recording(|| format!("access view {:?} from the host", view.label()))?;
        if let Backend::Host(_) = view.allocation().backend() {
            return Ok(Self { header: view.header, copy: None });
        }
        // The copy has the same order of axes. It is row-major without gaps only if the view is, so that `as_slice`
        // answers alike on every backend: otherwise one of its axes runs backwards.
        let mut copy =
            OwnedView::dense(Host.backend(), view.label(), view.extents(), layout::order_of(&view.strides()), false)?;
        let backwards =
            (0..R).find(|&axis| view.extent(axis) > 1).filter(|_| copy.is_row_major() && !view.is_row_major());
        let mut mirror = if let Some(axis) = backwards { copy.reversed_mut(axis)? } else { copy.as_view_mut() };
        copy::deep_copy(&mut mirror, view)?;
        Ok(Self { header: mirror.header, copy: Some(copy) })
    }
}

/// Read access to a view from the host: see [`View::read`].
pub struct ReadGuard<'a, T, const R: usize> {
    mirror: Mirror<T, R>,
    borrow: PhantomData<&'a T>,
}

/// Write access to a view from the host: see [`View::write`].
pub struct WriteGuard<'a, T: Element, const R: usize, S: Space> {
    mirror: Mirror<T, R>,
    view: SubViewMut<'a, T, R, S>,
}

impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// Waits for the view's elements and lets the host index them. This is free on a host backend, and a copy on a
    /// device.
    pub fn read(&self) -> Result<ReadGuard<'_, T, R>> {
        Ok(ReadGuard { mirror: Mirror::of(self)?, borrow: PhantomData })
    }

    /// Like [`read`](Self::read), for writing too. On a device, dropping the guard copies the elements back.
    pub fn write(&mut self) -> Result<WriteGuard<'_, T, R, S>> {
        Ok(WriteGuard { mirror: Mirror::of(self)?, view: self.as_view_mut() })
    }
}

impl<T: Element, const R: usize, S: Space> WriteGuard<'_, T, R, S> {
    /// Ends the access like dropping the guard, but returns an error in copying back instead of panicking.
    pub fn commit(mut self) -> Result<()> {
        self.write_back()
    }

    fn write_back(&mut self) -> Result<()> {
        let Some(_memory) = self.mirror.copy.take() else { return Ok(()) };
        // SAFETY: the header looks into `_memory`.
        let mirror = unsafe { self.mirror.header.view::<Host>() };
        unrecorded(|| copy::copy(&mut self.view, mirror, AfterFault::Run))
    }
}

impl<T: Element, const R: usize, S: Space> Drop for WriteGuard<'_, T, R, S> {
    fn drop(&mut self) {
        if let Err(error) = self.write_back() {
            assert!(std::thread::panicking(), "cannot write back view {:?}: {error}", self.view.label());
        }
    }
}

impl<T: Element, const R: usize> Deref for ReadGuard<'_, T, R> {
    type Target = View<T, R, Host>;

    fn deref(&self) -> &View<T, R, Host> {
        // SAFETY: the header looks at host memory that the guard borrows or owns.
        unsafe { self.mirror.header.view() }
    }
}

impl<T: Element, const R: usize, S: Space> Deref for WriteGuard<'_, T, R, S> {
    type Target = View<T, R, Host>;

    fn deref(&self) -> &View<T, R, Host> {
        // SAFETY: the header looks at host memory that the guard borrows or owns.
        unsafe { self.mirror.header.view() }
    }
}

impl<T: Element, const R: usize, S: Space> DerefMut for WriteGuard<'_, T, R, S> {
    fn deref_mut(&mut self) -> &mut View<T, R, Host> {
        // SAFETY: as above, exclusively.
        unsafe { self.mirror.header.view_mut() }
    }
}
