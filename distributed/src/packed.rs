//! A buffer that holds boxes of a field side by side, where MPI can reach them.

use std::ops::Range;

use granum::{Constructors, Element, ForeignView, OwnedView, Pinned, Result, Space, View, deep_copy};

use crate::World;
use crate::staging::{is_cuda, part};
use crate::wire::Block;

/// A box of a field, and where it starts in the buffer.
type Place<'a, const R: usize> = (&'a [Range<usize>; R], usize);

pub(crate) struct Packed<T: Element, S: Space> {
    /// The pinned buffer as a GPU sees it, while kernels may use it. They cross the bus themselves, so unpacking is
    /// only queued, whereas a transfer would wait for the work before it. This field is dropped before the buffer.
    mapped: Option<ForeignView<T, 1, S>>,
    buffer: Buffer<T, S>,
    start: *mut T,
    space: S,
}

enum Buffer<T: Element, S: Space> {
    Near(OwnedView<T, 1, S>),
    Pinned(OwnedView<T, 1, Pinned>),
}

impl<T: Element, S: Space> Packed<T, S> {
    pub(crate) fn new(world: &World, space: &S, len: usize) -> Result<Self> {
        let (start, buffer) = if world.staging.reaches(space.backend()) {
            let mut buffer = View::<T, 1>::zeros(space, "halo", [len])?;
            (buffer.as_mut_ptr()?, Buffer::Near(buffer))
        } else {
            let mut buffer = View::<T, 1>::zeros(&Pinned::new(space), "halo", [len])?;
            (buffer.as_mut_ptr()?, Buffer::Pinned(buffer))
        };
        Ok(Self { mapped: None, buffer, start, space: space.clone() })
    }

    /// Some elements, for MPI. It may use them after `pack` or `release`, and until the next `pack` or `unpack`.
    pub(crate) fn block(&self, elements: &Range<usize>) -> Block {
        Block::new(self.start.wrapping_add(elements.start), elements.len())
    }

    /// Copies boxes into the buffer, and waits for all work on the space.
    pub(crate) fn pack<'a, const R: usize>(
        &mut self,
        field: &View<T, R, S>,
        mut places: impl Iterator<Item = Place<'a, R>>,
    ) -> Result<()> {
        fn copy<T: Element, const R: usize>(
            buffer: &mut View<T, 1, impl Space>,
            field: &View<T, R, impl Space>,
            (cells, start): Place<'_, R>,
        ) -> Result<()> {
            let cells = field.subview(cells.clone())?;
            deep_copy(&mut *part(buffer, start, cells.extents())?, &cells)
        }
        self.map()?;
        places.try_for_each(|place| match (&mut self.mapped, &mut self.buffer) {
            (Some(mapped), _) => copy(mapped, field, place),
            (None, Buffer::Near(buffer)) => copy(buffer, field, place),
            (None, Buffer::Pinned(buffer)) => copy(buffer, field, place),
        })?;
        self.space.fence().map(|()| self.release())
    }

    /// Copies boxes out of the buffer. A GPU only queues this.
    pub(crate) fn unpack<'a, const R: usize>(
        &mut self,
        field: &mut View<T, R, S>,
        mut places: impl Iterator<Item = Place<'a, R>>,
    ) -> Result<()> {
        fn copy<T: Element, const R: usize>(
            field: &mut View<T, R, impl Space>,
            buffer: &mut View<T, 1, impl Space>,
            (cells, start): Place<'_, R>,
        ) -> Result<()> {
            let mut cells = field.subview_mut(cells.clone())?;
            let packed = part(buffer, start, cells.extents())?;
            deep_copy(&mut cells, &packed)
        }
        self.map()?;
        places.try_for_each(|place| match (&mut self.mapped, &mut self.buffer) {
            (Some(mapped), _) => copy(field, mapped, place),
            (None, Buffer::Near(buffer)) => copy(field, buffer, place),
            (None, Buffer::Pinned(buffer)) => copy(field, buffer, place),
        })
    }

    /// Takes the buffer back from a space that has been fenced.
    pub(crate) fn release(&mut self) {
        self.mapped = None;
    }

    fn map(&mut self) -> Result<()> {
        if let (None, Buffer::Pinned(buffer)) = (&self.mapped, &self.buffer)
            && is_cuda(self.space.backend())
        {
            // SAFETY: a GPU sees pinned memory at its host address, and nothing else uses the buffer until `release`.
            let mapped = unsafe { ForeignView::from_raw_parts(&self.space, "halo", self.start, [buffer.len()], [1]) };
            self.mapped = Some(mapped?);
        }
        Ok(())
    }
}
