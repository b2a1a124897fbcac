//! Copies between views of any spaces and layouts.

use std::alloc::Layout as MemoryLayout;
use std::sync::Arc;

use super::{Allocation, Header, MAX_RANK, SubView, SubViewMut, View, allocation, layout, owned};
use crate::backend::{AfterFault, Backend, Launch};
use crate::domain::Bounds;
use crate::error::invalid;
use crate::graph::{Recording, is_recording};
use crate::{Element, Error, ErrorKind, Host, Result, Space, Unchecked, host, kernel, launch, profile};

/// Copies `from` into `to`, which may differ in space and layout but not in extents.
///
/// A copy within one instance of a device is only queued. Any other is complete on return.
pub fn deep_copy<T: Element, const R: usize, A: Space, B: Space>(
    to: &mut View<T, R, A>,
    from: &View<T, R, B>,
) -> Result<()> {
    copy(to, from, AfterFault::Skip)
}

pub(super) fn copy<T: Element, const R: usize, A: Space, B: Space>(
    to: &mut View<T, R, A>,
    from: &View<T, R, B>,
    after_fault: AfterFault,
) -> Result<()> {
    if to.extents() != from.extents() {
        let (a, b) = (from.label(), to.label());
        return Err(invalid!("cannot copy {a:?} {:?} into {b:?} {:?}: extents differ", from.extents(), to.extents()));
    }
    let _span = profile::begin_copy(to.allocation(), from.allocation(), to.len() * size_of::<T>())?;
    let shape = Shape { extents: &from.header.extents, element: MemoryLayout::new::<T>(), after_fault };
    let to = Side { data: to.header.data.cast(), strides: &to.header.strides, allocation: to.allocation() };
    // SAFETY: both sides are views of this shape, and the first is borrowed exclusively.
    unsafe {
        shape.copy(
            to,
            Side { data: from.header.data.cast(), strides: &from.header.strides, allocation: from.allocation() },
        )
    }
}

impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// The elements in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        crate::backend::refuse_while_recording(|| format!("read view {:?} on the host", self.label()))?;
        let (mut elements, len) = (Vec::<T>::new(), self.len());
        elements.try_reserve_exact(len).map_err(|_| {
            Error::new(
                ErrorKind::OutOfMemory,
                format_args!("cannot copy the {len} elements of view {:?}: the host is out of memory", self.label()),
            )
        })?;
        allocation::prefer_huge_pages(elements.as_mut_ptr().cast(), len * size_of::<T>());
        // SAFETY: the copy only writes the vector's spare room, and fills `len` elements of it.
        unsafe {
            deep_copy::<T, R, Host, S>(owned::borrowed(elements.as_mut_ptr(), len, self.extents())?.view_mut(), self)?;
            elements.set_len(len);
        }
        Ok(elements)
    }

    /// Overwrites the view with `elements`, which are in row-major order.
    pub fn copy_from_slice(&mut self, elements: &[T]) -> Result<()> {
        let from = SubView::from_slice(elements, self.extents())
            .map_err(|error| invalid!("cannot copy into {:?}: {error}", self.label()))?;
        deep_copy(self, &from)
    }

    /// Overwrites `elements` with the view, in row-major order.
    pub fn copy_to_slice(&self, elements: &mut [T]) -> Result<()> {
        let mut to = SubViewMut::from_slice(elements, self.extents())
            .map_err(|error| invalid!("cannot copy {:?}: {error}", self.label()))?;
        deep_copy(&mut to, self)
    }
}

/// What the two sides of a copy have in common.
struct Shape<'a> {
    extents: &'a [usize],
    element: MemoryLayout,
    after_fault: AfterFault,
}

#[derive(Clone, Copy)]
struct Side<'a> {
    data: *mut u8,
    strides: &'a [isize],
    allocation: &'a Allocation,
}

impl Shape<'_> {
    /// The axes from slowest to fastest, and whether the side has no gaps.
    fn order(&self, side: Side<'_>) -> (Vec<usize>, bool) {
        let mut order: Vec<_> = (0..self.extents.len()).collect();
        layout::sort_axes(&mut order, side.strides);
        let dense = layout::is_dense(self.extents, side.strides, order.iter().rev().copied());
        (order, dense)
    }

    /// # Safety
    /// Both sides have this shape and do not overlap, and `to` may be written.
    unsafe fn copy(&self, to: Side<'_>, from: Side<'_>) -> Result<()> {
        if self.extents.contains(&0) || self.element.size() == 0 {
            return Ok(());
        }
        let plan = CopyPlan::new(self, to, from);
        if is_recording() {
            return Recording::with(|recording| recording.copy(plan));
        }
        let block = plan.is_contiguous();
        let bytes = plan.len() * self.element.size();
        // SAFETY: each call gets the sides that it is made for.
        unsafe {
            if let Some(result) = plan.run_in_place() {
                return result;
            }
            match (to.allocation.backend(), from.allocation.backend()) {
                (Backend::Host(_), Backend::Host(_)) => unreachable!("that copy is made in place"),
                (Backend::Device(device), Backend::Host(_)) if block => {
                    device.upload(to.allocation, plan.to, plan.from, bytes, self.after_fault)
                }
                (Backend::Host(_), Backend::Device(device)) if block => {
                    device.download(from.allocation, plan.from, plan.to, bytes)
                }
                (Backend::Device(_), Backend::Device(_)) => self.staged(to, from, Host.backend(), from),
                // Only a block crosses the bus. The device rearranges where it can, as it is the faster at that.
                (Backend::Device(_), host @ Backend::Host(_)) if !self.order(from).1 => self.staged(to, from, host, to),
                (device @ Backend::Device(_), Backend::Host(_)) => self.staged(to, from, device, from),
                (host @ Backend::Host(_), Backend::Device(_)) if !self.order(to).1 => self.staged(to, from, host, from),
                (Backend::Host(_), device @ Backend::Device(_)) => self.staged(to, from, device, to),
            }
        }
    }

    /// Copies through a buffer without gaps on `backend`, whose axes run like those of `like`.
    unsafe fn staged(&self, to: Side<'_>, from: Side<'_>, backend: &Backend, like: Side<'_>) -> Result<()> {
        let mut strides = vec![0; self.extents.len()];
        layout::set_dense_strides(&mut strides, self.extents, &self.order(like).0);
        let label = from.allocation.label();
        let allocation =
            Allocation::new(backend, label, layout::footprint(label, self.extents, &strides, self.element)?, false)?;
        let stage = Side { data: allocation.address(), strides: &strides, allocation: &allocation };
        // SAFETY: the buffer has this shape, and is read only once it is written.
        unsafe { self.copy(stage, from).and_then(|()| self.copy(to, stage)) }
    }
}

/// One axis of a [`CopyPlan`], with strides in bytes.
#[derive(Clone, Copy, Debug)]
pub struct CopyAxis {
    /// The number of indices, at least 2.
    pub extent: usize,
    /// The stride of the destination, which is positive.
    pub to: isize,
    /// The stride of the source.
    pub from: isize,
}

/// A copy between two views that are not empty and do not overlap, reduced to its fewest axes.
pub struct CopyPlan<'a> {
    /// The first element of the destination.
    pub to: *mut u8,
    /// The first element of the source.
    pub from: *const u8,
    /// The allocations of destination and source.
    pub allocations: [&'a Allocation; 2],
    /// The axes, from the slowest of the destination to its fastest.
    pub axes: Vec<CopyAxis>,
    /// The size and alignment of an element.
    pub element: MemoryLayout,
    /// What to do after an earlier fault.
    pub after_fault: AfterFault,
}

#[expect(clippy::len_without_is_empty, reason = "a plan is never empty")]
impl<'a> CopyPlan<'a> {
    fn new(shape: &Shape<'_>, to: Side<'a>, from: Side<'a>) -> Self {
        let (element, after_fault) = (shape.element, shape.after_fault);
        let allocations = [to.allocation, from.allocation];
        let mut plan = Self { to: to.data, from: from.data, allocations, axes: Vec::new(), element, after_fault };
        for axis in shape.order(to).0.into_iter().filter(|&axis| shape.extents[axis] > 1) {
            let (extent, size) = (shape.extents[axis], element.size() as isize);
            let mut axis = CopyAxis { extent, to: to.strides[axis] * size, from: from.strides[axis] * size };
            if axis.to < 0 {
                plan.to = plan.to.wrapping_offset(axis.to * (extent as isize - 1));
                plan.from = plan.from.wrapping_offset(axis.from * (extent as isize - 1));
                axis = CopyAxis { extent, to: -axis.to, from: -axis.from };
            }
            push_merged(&mut plan.axes, axis);
        }
        plan
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.extent).product()
    }

    fn is_contiguous(&self) -> bool {
        self.axes.iter().all(|axis| axis.to == self.element.size() as isize && axis.from == axis.to)
    }

    /// Performs the copy if the host or one device reaches both sides.
    ///
    /// # Safety
    /// The plan is one that the library built.
    pub(crate) unsafe fn run_in_place(&self) -> Option<Result<()>> {
        // SAFETY: each call gets the sides that it is made for.
        unsafe {
            match self.allocations.map(Allocation::backend) {
                [Backend::Host(a), Backend::Host(b)] => {
                    host::copy(if a.threads() >= b.threads() { &**a } else { &**b }, self);
                    Some(Ok(()))
                }
                [Backend::Device(a), Backend::Device(b)] if Arc::ptr_eq(a, b) || a.reaches(&**b) => Some(a.copy(self)),
                _ => None,
            }
        }
    }

    /// Performs the copy as a portable kernel over machine words, which `launch` queues.
    ///
    /// # Safety
    /// The plan is one that the library built, and `launch` runs on the device that has both sides.
    pub unsafe fn run_as_kernel(&self, launch: &dyn Fn(&Launch<'_>) -> Result<()>) -> Result<()> {
        let mut axes = self.axes.clone();
        push_merged(&mut axes, CopyAxis { extent: self.element.size(), to: 1, from: 1 });
        let run = axes.pop().expect("an axis was just pushed");
        let strides = axes.iter().fold(0, |all, axis| all | axis.to | axis.from) as usize;
        let word = 1 << (strides | run.extent | self.to.addr() | self.from.addr() | 8).trailing_zeros();
        if run.extent > word || axes.is_empty() {
            axes.push(CopyAxis { extent: run.extent / word, to: word as isize, from: word as isize });
        }
        // SAFETY: the axes cover the same bytes in aligned words.
        unsafe {
            match word {
                1 => self.in_words::<u8>(&axes, launch),
                2 => self.in_words::<u16>(&axes, launch),
                4 => self.in_words::<u32>(&axes, launch),
                _ => self.in_words::<u64>(&axes, launch),
            }
        }
    }

    unsafe fn in_words<W: Element>(&self, axes: &[CopyAxis], launch: &dyn Fn(&Launch<'_>) -> Result<()>) -> Result<()> {
        // SAFETY: the caller's duties are the same.
        unsafe {
            match axes.len() {
                1 => self.with_rank::<W, 1>(axes, launch),
                2 => self.with_rank::<W, 2>(axes, launch),
                3 | 4 => self.with_rank::<W, 4>(axes, launch),
                _ => self.with_rank::<W, { MAX_RANK + 1 }>(axes, launch),
            }
        }
    }

    unsafe fn with_rank<W: Element, const R: usize>(
        &self,
        axes: &[CopyAxis],
        launch: &dyn Fn(&Launch<'_>) -> Result<()>,
    ) -> Result<()> {
        let padding = CopyAxis { extent: 1, to: 0, from: 0 };
        let axes: [CopyAxis; R] = std::array::from_fn(|k| (k + axes.len()).checked_sub(R).map_or(padding, |k| axes[k]));
        let (extents, word) = (axes.map(|axis| axis.extent), size_of::<W>() as isize);
        let header = |data: *const u8, strides, allocation: &Allocation| Header {
            data: data.cast_mut().cast::<W>(),
            extents,
            strides,
            allocation: allocation.id(),
            open: false,
        };
        // SAFETY: the headers are the two sides of the plan, and only the device reaches through them.
        let (mut to, from) = unsafe {
            (
                SubViewMut::<W, R, Unchecked<Host>>::new(header(
                    self.to,
                    axes.map(|axis| axis.to / word),
                    self.allocations[0],
                )),
                SubView::<W, R, Unchecked<Host>>::new(header(
                    self.from,
                    axes.map(|axis| axis.from / word),
                    self.allocations[1],
                )),
            )
        };
        let bounds = Bounds::new("deep_copy", ([0; R], extents))?;
        let kernel = kernel!(|i: [usize; R]| to[i] = from[i]);
        launch::describe("deep_copy", &bounds, &kernel, launch::Results::None, 0, &|described| {
            launch(&Launch { after_fault: self.after_fault, ..*described })
        })
    }
}

/// Appends a faster axis, or joins it to the last if that only continues it on both sides.
fn push_merged(axes: &mut Vec<CopyAxis>, axis: CopyAxis) {
    let length = axis.extent as isize;
    match axes.last_mut() {
        Some(last) if last.to == axis.to * length && last.from == axis.from * length => {
            *last = CopyAxis { extent: last.extent * axis.extent, ..axis };
        }
        _ => axes.push(axis),
    }
}
