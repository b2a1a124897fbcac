//! Views: labelled multi-dimensional arrays in the memory of a space.
//!
//! Every handle is a [`Header`], and keeps these invariants for as long as it is borrowed or owned:
//! - each index within the extents reaches an initialised element of the allocation;
//! - if the handle allows writing, no two indices reach the same element, and no other handle reaches its elements.
//!
//! `layout` establishes them, with all checks for overflow and overlap, and `select` preserves them.

mod allocation;
#[cfg(feature = "ndarray")]
mod arrays;
mod copy;
mod foreign;
mod guard;
mod handles;
mod layout;
mod owned;
mod raw;
mod select;
mod sort;
mod vector;

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::panic::Location;

pub use allocation::Allocation;
pub(crate) use allocation::allocate_on_host;
pub use copy::{CopyAxis, CopyPlan, deep_copy};
pub use foreign::ForeignView;
use granum_macros::library;
pub use guard::{ReadGuard, WriteGuard};
pub(crate) use handles::{Header, header};
pub use handles::{SubView, SubViewMut};
pub use layout::Layout;
pub use owned::{Constructors, OwnedView};
pub use select::{Axis, Selection, Stepped, step};
pub use sort::{Column, SortPlan};

use crate::domain::Bounds;
use crate::host::raise_at;
use crate::{Cause, Coordinates, Element, HostSpace, Result, Space, Unchecked, device, direct, kernel, launch};

/// The most axes that a view can have.
pub const MAX_RANK: usize = 8;

/// An array of `T` with `R` axes in the memory of space `S`.
///
/// Like `Path`, a view is unsized and always behind a reference. [`OwnedView`], [`SubView`] and [`SubViewMut`]
/// dereference to it. Kernels index any view; the host indexes the views of a [`HostSpace`], and any other through
/// [`read`](Self::read) and [`write`](Self::write).
#[repr(C)]
pub struct View<T, const R: usize, S> {
    pub(crate) header: Header<T, R>,
    space: PhantomData<S>,
    /// Keeps `mem::swap` from exchanging the headers of two views.
    unsized_tail: [()],
}

/// What indexes a view with `R` axes: `[usize; R]`, or a `usize` for one axis.
#[device]
#[diagnostic::on_unimplemented(
    message = "a view with {R} axes cannot be indexed by `{Self}`",
    note = "write `v[i]` for one axis and `v[[i, j]]` for more, with `usize` indices"
)]
pub trait ViewIndex<const R: usize>: Coordinates {
    /// The index along each axis.
    fn axes(self) -> [usize; R];
}

#[device]
impl ViewIndex<1> for usize {
    #[inline(always)]
    fn axes(self) -> [usize; 1] {
        [self]
    }
}

#[device]
impl<const R: usize> ViewIndex<R> for [usize; R] {
    #[inline(always)]
    fn axes(self) -> [usize; R] {
        self
    }
}

#[device]
impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        let mut len = 1usize;
        for axis in 0..R {
            len = len.wrapping_mul(self.header.extents[axis]);
        }
        len
    }

    /// Whether any extent is zero.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of indices along each axis.
    #[inline]
    pub fn extents(&self) -> [usize; R] {
        self.header.extents
    }

    /// The number of indices along one axis.
    ///
    /// # Panics
    /// If the view has no such axis.
    #[inline]
    #[track_caller]
    pub fn extent(&self, axis: usize) -> usize {
        self.header.extents[axis]
    }
}

#[library]
impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    pub fn get<I: ViewIndex<R>>(&self, index: I) -> Option<&T> {
        let axes = index.axes();
        let mut inside = true;
        for axis in 0..R {
            inside &= axes[axis] < self.header.extents[axis];
        }
        // SAFETY: the index is in range if `inside`.
        unsafe { self.element_if(inside, self.header.address(axes)) }
    }

    /// On a device, `None` holds the address too, which lets the compiler tell what memory it lies in.
    ///
    /// # Safety
    /// If `inside`, the address is that of an element.
    #[builder(SomeIf)]
    #[track_caller]
    unsafe fn element_if(&self, inside: bool, address: *mut T) -> Option<&T> {
        if const { S::DEVICE } && !self.header.open {
            closed(self.allocation(), Location::caller())
        }
        // SAFETY: the element is in host memory, and is borrowed through `self`.
        inside.then(|| unsafe { &*address })
    }
}

impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// The name that errors and profiles give this view.
    pub fn label(&self) -> &str {
        self.allocation().label()
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> [isize; R] {
        self.header.strides
    }

    /// Whether the elements lie in row-major order with no gaps.
    pub fn is_row_major(&self) -> bool {
        layout::is_dense(&self.extents(), &self.strides(), (0..R).rev())
    }

    /// A copyable handle to this view.
    pub fn as_view(&self) -> SubView<'_, T, R, S> {
        // SAFETY: the handle borrows `self`.
        unsafe { SubView::new(self.header) }
    }

    /// A handle that can write to this view.
    pub fn as_view_mut(&mut self) -> SubViewMut<'_, T, R, S> {
        // SAFETY: the handle borrows `self` exclusively.
        unsafe { SubViewMut::new(self.header) }
    }

    /// This view without bounds checks. Debug builds and the `bounds-check` feature check it all the same.
    ///
    /// # Safety
    /// Every index that is used with the result, or with a view made from it, is in range.
    pub unsafe fn unchecked(&self) -> &View<T, R, Unchecked<S>> {
        // SAFETY: only the marker changes.
        unsafe { self.header.view() }
    }

    /// Like [`unchecked`](Self::unchecked), for writing.
    ///
    /// # Safety
    /// As for `unchecked`.
    pub unsafe fn unchecked_mut(&mut self) -> &mut View<T, R, Unchecked<S>> {
        // SAFETY: only the marker changes.
        unsafe { self.header.view_mut() }
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        let (backend, len) = (self.allocation().backend().clone(), self.len());
        let mut sorted = self.permuted_mut(layout::order_of(&self.strides()))?;
        if sorted.is_row_major() {
            let mut flat = sorted.reshaped_mut([len])?;
            let bounds = Bounds::new("fill", (0, len))?;
            return launch::for_each::<S, _, _>(&backend, "fill", &bounds, &kernel!(|i: usize| flat[i] = value));
        }
        let bounds = Bounds::new("fill", ([0; R], sorted.extents()))?;
        launch::for_each::<S, _, _>(&backend, "fill", &bounds, &kernel!(|i: [usize; R]| sorted[i] = value))
    }

    #[inline(always)]
    pub(crate) fn allocation(&self) -> &Allocation {
        // SAFETY: the owner of a view keeps its allocation alive.
        unsafe { &*(self.header.allocation as *const Allocation) }
    }

    /// The host address of an element, after checking each axis that has no bit in `proved`.
    ///
    /// # Safety
    /// The index is in range along the proved axes, and if there are any, the view is open.
    #[inline(always)]
    #[track_caller]
    pub(crate) unsafe fn element<I: ViewIndex<R>>(&self, index: &I, proved: usize) -> *mut T {
        const { assert!(I::RANK == R && R <= MAX_RANK) };
        // SAFETY: an index is `RANK` words.
        let index = unsafe { direct::shared(index as *const I as *const [usize; R]) };
        let header = &self.header;
        let all = const { ((1 << R) - 1) | 1 };
        if proved & all != all {
            Self::check(header, index, proved);
        }
        // A debug build would keep a loop over the axes, and its variables in memory.
        macro_rules! offset {
            ($total:expr;) => { $total };
            ($total:expr; $axis:literal $($later:literal)*) => {
                if const { R > $axis } {
                    let total = $total.wrapping_add((index[$axis] as isize).wrapping_mul(header.strides[$axis]));
                    offset!(total; $($later)*)
                } else {
                    $total
                }
            };
        }
        // SAFETY: the index is in range, so the element lies in the allocation.
        unsafe { direct::offset(header.data, offset!(0isize; 0 1 2 3 4 5 6 7)) }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    fn check(header: &Header<T, R>, index: &[usize; R], proved: usize) {
        // SAFETY: this is the header of such a view.
        let view = unsafe { header.view::<S>() };
        if const { S::DEVICE } && !header.open {
            closed(view.allocation(), Location::caller())
        }
        let (mut outside, mut axis) = (false, 0);
        while axis < R {
            outside |= S::CHECKED && proved >> axis & 1 == 0 && index[axis] >= header.extents[axis];
            axis += 1;
        }
        if outside {
            outside_view(view.allocation(), *index, header.extents, Location::caller())
        }
    }
}

/// Inlined, so that the arrays reach memory only on the way to the fault.
#[inline(always)]
fn outside_view<const R: usize>(
    allocation: &Allocation,
    index: [usize; R],
    extents: [usize; R],
    location: &'static Location<'static>,
) -> ! {
    #[cold]
    #[inline(never)]
    fn report(allocation: &Allocation, [index, extents]: [&[usize]; 2], location: &'static Location<'static>) -> ! {
        let view = allocation.label().to_owned();
        raise_at(Cause::OutsideView { view, index: index.to_vec(), extents: extents.to_vec() }, location)
    }
    let copies = [index, extents];
    report(allocation, [&copies[0], &copies[1]], location)
}

#[cold]
#[inline(never)]
fn closed(allocation: &Allocation, location: &Location<'_>) -> ! {
    panic!(
        "view {:?} is indexed outside a kernel at {location}: pass `view.read()?` or `view.write()?`",
        allocation.label()
    )
}

impl<T: Element, const R: usize, S: HostSpace> View<T, R, S> {
    /// The elements as a slice, if they are in row-major order with no gaps.
    pub fn as_slice(&self) -> Option<&[T]> {
        // SAFETY: such a view is exactly these elements, in host memory.
        self.is_row_major().then(|| unsafe { std::slice::from_raw_parts(self.header.start(), self.len()) })
    }

    /// The elements as a mutable slice, if they are in row-major order with no gaps.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: as above, exclusively.
        self.is_row_major().then(|| unsafe { std::slice::from_raw_parts_mut(self.header.start(), self.len()) })
    }

    /// The element at an index, or `None` if that is out of range. Kernels can call this on a view of any space.
    pub fn get(&self, index: impl ViewIndex<R>) -> Option<&T> {
        crate::lang::describe::call(self.get_marked_as_device(index), crate::lang::describe::Slot::NEW)
    }
}

macro_rules! host_indexing {
    ($([$($generics:tt)*] $rank:tt $index:ty),*) => {$(
        impl<T: Element, S: HostSpace, $($generics)*> Index<$index> for View<T, $rank, S> {
            type Output = T;

            #[inline(always)]
            #[track_caller]
            fn index(&self, index: $index) -> &T {
                // SAFETY: no axis is taken as proved, and the element is borrowed through `self`.
                unsafe { direct::shared(self.element(&index, 0)) }
            }
        }

        impl<T: Element, S: HostSpace, $($generics)*> IndexMut<$index> for View<T, $rank, S> {
            #[inline(always)]
            #[track_caller]
            fn index_mut(&mut self, index: $index) -> &mut T {
                // SAFETY: as above, exclusively.
                unsafe { direct::exclusive(self.element(&index, 0)) }
            }
        }
    )*};
}
host_indexing!([] 1 usize, [const R: usize] R [usize; R]);

impl<T: Element, const R: usize, S: Space> fmt::Debug for View<T, R, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("label", &self.label())
            .field("space", &self.allocation().backend().name())
            .field("extents", &self.extents())
            .field("strides", &self.strides())
            .finish()
    }
}
