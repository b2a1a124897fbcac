//! Sums at computed indices: atomic on a GPU, and into a copy for each thread on the host.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::cells::Cells;
use super::{AtomicNumber, measures, shared_by_all};
use crate::backend::{Allocation, Backend};
use crate::domain::Bounds;
use crate::graph::is_recording;
use crate::partition::shared_piece;
use crate::types::{Cursor, Field, Type, UnitStrides, Value, ViewVisitor};
use crate::{DeviceType, Result, Space, SubView, View, ViewIndex, device, host};

/// The largest view of which each of several threads gets a copy. Beyond it, threads seldom meet in a cache line.
const MAX_COPIED_BYTES: usize = 8 << 20;

/// Gives every iteration a [`ScatterAdd`]: see [`View::scatter_add`].
#[repr(C)]
pub struct ScatterAdding<'a, T: AtomicNumber, const R: usize, S: Space>(
    (Cells<T, R, S>,),
    Option<&'a Copies<T>>,
    PhantomData<&'a mut T>,
);

shared_by_all!(ScatterAdding[T: AtomicNumber, const R: usize, S: Space][T, R, S] => ScatterAdd);
measures!(ScatterAdd);

shared_piece! {
    /// A view that any iteration can add to, but none can read.
    ///
    /// Like every piece that iterations share, it stays with the thread that was given it:
    ///
    /// ```compile_fail,E0277
    /// fn elsewhere(sums: &mut granum_core::ScatterAdd<u32, 1, granum_core::Host>) {
    ///     std::thread::scope(|scope| _ = scope.spawn(move || sums.add(0, 1)));
    /// }
    /// ```
    ScatterAdd[T: AtomicNumber, const R: usize, S: Space][T, R, S](Cells<T, R, S>)
}

#[device]
impl<T: AtomicNumber, const R: usize, S: Space> ScatterAdd<T, R, S> {
    /// Adds to an element. Integers wrap, and an index outside the view is a fault.
    #[track_caller]
    pub fn add<I: ViewIndex<R>>(&self, index: I, value: T) {
        self.0.add(index.axes(), value, T::ZERO);
    }
}

impl<T: AtomicNumber, const R: usize, S: Space> View<T, R, S> {
    /// Calls `launch` with an output through which every iteration can add to any element, in no particular order.
    ///
    /// A GPU and a graph add atomically. On the host, threads add to copies of a view of up to 8 MiB, which are summed at the end.
    pub fn scatter_add<U>(&mut self, launch: impl FnOnce(ScatterAdding<'_, T, R, S>) -> Result<U>) -> Result<U> {
        let (backend, extents, copies) = (self.allocation().backend().clone(), self.extents(), Copies::default());
        let executor = match &backend {
            Backend::Host(executor) if const { S::HOST && R > 0 } && !is_recording() => Some(&**executor),
            _ => None,
        };
        let executor =
            executor.filter(|executor| self.len() * size_of::<T>() <= MAX_COPIED_BYTES || executor.threads() == 1);
        // SAFETY: `self` is borrowed until the output is gone.
        let result = launch(ScatterAdding((unsafe { Cells::of(self) },), executor.map(|_| &copies), PhantomData))?;
        // SAFETY: the output is gone, and with it all that writes to the copies.
        let copies = Vec::from_iter(copies.entries().map(|entry| unsafe { &*entry.elements }));
        if let Some(executor) = executor.filter(|_| !copies.is_empty()) {
            let copies = copies.iter().map(|copy| SubView::from_slice(copy, extents)).collect::<Result<Vec<_>>>()?;
            let sum = |index: [usize; R], total: &mut T| {
                *total = copies.iter().fold(*total, |total, copy| total.kernel_add(copy[index], false));
            };
            let bounds = Bounds::new("scatter_add", ([0; R], extents))?;
            host::for_each(executor, "scatter_add", &bounds, &host::Closure::new(self.elements(), sum))?;
        }
        Ok(result)
    }
}

/// Where each thread adds. Threads arrive all at once, so none waits for another here.
#[derive(Default)]
struct Copies<T> {
    /// The thread that adds to the view itself, or zero.
    first: AtomicUsize,
    /// A list of boxes, one for each other thread.
    others: AtomicPtr<Entry<T>>,
}

struct Entry<T> {
    thread: usize,
    elements: *mut [T],
    next: *mut Entry<T>,
}

impl<T: AtomicNumber> Copies<T> {
    /// The calling thread's copy, unless it has the view itself.
    fn own(&self, len: usize) -> Option<*mut T> {
        // Its address tells running threads apart.
        thread_local!(static MARK: u8 = const { 0 });
        let thread = MARK.with(|mark| std::ptr::from_ref(mark).addr());
        if self.first.try_update(Relaxed, Relaxed, |first| (first == 0).then_some(thread)).is_ok()
            || self.first.load(Relaxed) == thread
        {
            return None;
        }
        if let Some(entry) = self.entries().find(|entry| entry.thread == thread) {
            return Some(entry.elements.cast());
        }
        // Only -0 leaves every float as it is.
        let elements = Box::into_raw(vec![T::of(-0.0); len].into_boxed_slice());
        let entry = Box::into_raw(Box::new(Entry { thread, elements, next: std::ptr::null_mut() }));
        self.others.update(AcqRel, Acquire, |head| {
            // SAFETY: no other thread has the entry yet.
            unsafe { (*entry).next = head };
            entry
        });
        Some(elements.cast())
    }

    fn entries(&self) -> impl Iterator<Item = &Entry<T>> {
        // SAFETY: an entry in the list stays as it is until the list is dropped.
        let follow = |entry: *mut Entry<T>| unsafe { entry.as_ref() };
        std::iter::successors(follow(self.others.load(Acquire)), move |entry| follow(entry.next))
    }
}

impl<T> Drop for Copies<T> {
    fn drop(&mut self) {
        let mut next = *self.others.get_mut();
        while !next.is_null() {
            // SAFETY: the list owns both boxes.
            unsafe {
                let entry = Box::from_raw(next);
                drop(Box::from_raw(entry.elements));
                next = entry.next;
            }
        }
    }
}

// SAFETY: the cells come first, and are all that a device needs.
unsafe impl<T: AtomicNumber, const R: usize, S: Space> Value for ScatterAdding<'_, T, R, S> {
    const TYPE: &'static Type<'static> = &Type::host_struct(
        &[Field { name: "0", ty: <(Cells<T, R, S>,)>::TYPE, offset: 0 }],
        size_of::<Self>(),
        align_of::<Self>(),
    );
}

// SAFETY: forwards to the cells. Threads share the list of copies only through its atomics.
unsafe impl<T: AtomicNumber, const R: usize, S: Space> DeviceType for ScatterAdding<'_, T, R, S> {
    #[inline(always)]
    fn visit_views(&self, visitor: &mut impl ViewVisitor) {
        self.0.visit_views(visitor);
        // The copies are borrowed memory, which a graph refuses to keep.
        if self.1.is_some() {
            visitor.visit(Allocation::borrowed(), UnitStrides { first: R < 2, last: true });
        }
    }

    #[inline(always)]
    unsafe fn localize(this: *mut Self, near: &mut Cursor, far: &mut Cursor, unit: UnitStrides) {
        // SAFETY: `this` is a private copy, and the caller's duties are the same.
        let Self((cells,), copies, _) = unsafe { &mut *this };
        if let Some(data) = copies.and_then(|copies| copies.own(cells.view.len())) {
            let header = &mut cells.view.header;
            header.data = data;
            (0..R).rfold(1, |stride, axis| {
                header.strides[axis] = stride;
                stride.wrapping_mul(header.extents[axis] as isize)
            });
        }
        // SAFETY: as above.
        unsafe { Cells::localize(cells, near, far, unit) };
        cells.contended.0 = copies.is_none();
    }
}
