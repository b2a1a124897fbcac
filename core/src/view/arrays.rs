//! Conversions to and from the arrays of `ndarray`.

use std::alloc::Layout as MemoryLayout;

use ndarray::{Array, ArrayBase, ArrayView, ArrayViewMut, Axis, Dim, Dimension, RawData, ShapeBuilder, StrideShape};

use super::{Allocation, Header, OwnedView, SubView, SubViewMut, View, layout};
use crate::error::invalid;
use crate::{Element, Host, HostSpace, Result, Space};

type Shape<const R: usize> = Dim<[usize; R]>;

fn shape<const R: usize>(values: [usize; R]) -> Shape<R>
where
    Shape<R>: Dimension,
{
    let mut shape = Shape::<R>::zeros(R);
    shape.slice_mut().copy_from_slice(&values);
    shape
}

fn header<T, const R: usize>(data: *mut T, extents: &[usize], strides: &[isize]) -> Header<T, R> {
    let (extents, strides) = (std::array::from_fn(|axis| extents[axis]), std::array::from_fn(|axis| strides[axis]));
    Header { data, extents, strides, allocation: Allocation::borrowed().id(), open: false }
}

/// The permutation that undoes `axes`.
fn inverse<const R: usize>(axes: [usize; R]) -> [usize; R] {
    let mut inverse = [0; R];
    (0..R).for_each(|k| inverse[axes[k]] = k);
    inverse
}

impl<'a, T: Element, const R: usize> SubView<'a, T, R, Host>
where
    Shape<R>: Dimension,
{
    /// Looks at an array as a view, without a copy. Its strides may be negative, or zero along a broadcast axis.
    pub fn from_ndarray(array: ArrayView<'a, T, Shape<R>>) -> Self {
        // SAFETY: the header reaches the elements that the array borrows.
        unsafe { Self::new(header(array.as_ptr().cast_mut(), array.shape(), array.strides())) }
    }
}

impl<'a, T: Element, const R: usize> SubViewMut<'a, T, R, Host>
where
    Shape<R>: Dimension,
{
    /// Looks at a mutable array as a view, without a copy. It is an error if its elements may overlap.
    pub fn from_ndarray(mut array: ArrayViewMut<'a, T, Shape<R>>) -> Result<Self> {
        layout::footprint(Allocation::borrowed().label(), array.shape(), array.strides(), MemoryLayout::new::<T>())?;
        // SAFETY: the header reaches the elements that the array borrows exclusively, each once.
        Ok(unsafe { Self::new(header(array.as_mut_ptr(), array.shape(), array.strides())) })
    }
}

impl<T: Element, const R: usize, S: Space> OwnedView<T, R, S>
where
    Shape<R>: Dimension,
{
    /// A view in `space` with the array's elements and order of axes. A host space takes over the memory of an array
    /// that has not been sliced or inverted, as [`View::from_vec`] does; anything else is copied.
    pub fn from_ndarray(space: &S, label: &str, array: Array<T, Shape<R>>) -> Result<Self> {
        let order = layout::order_of(&SubView::from_ndarray(array.view()).strides());
        let sorted = array.permuted_axes(shape(order).into_pattern());
        let Header { extents, strides, .. } = SubView::from_ndarray(sorted.view()).header;
        let (len, standard) = (sorted.len(), sorted.is_standard_layout());
        let (elements, offset) = sorted.into_raw_vec_and_offset();
        let view = if standard && len == elements.len() {
            Self::of_vec(space.backend(), label, extents, elements)?
        } else {
            let data = elements.as_ptr().wrapping_add(offset.unwrap_or(0)).cast_mut();
            // SAFETY: the header reaches the elements that the array had in this vector.
            let source = unsafe { SubView::<T, R, Host>::new(header(data, &extents, &strides)) };
            Self::copy_of(space.backend(), label, &source, std::array::from_fn(|axis| axis))?
        };
        view.into_permuted(inverse(order))
    }

    /// An array with the view's elements and order of axes. It copies where [`into_vec`](Self::into_vec) would for a
    /// row-major view.
    pub fn into_ndarray(self) -> Result<Array<T, Shape<R>>> {
        self.check_for_ndarray()?;
        let order = layout::order_of(&self.strides());
        let sorted = self.into_permuted(order)?;
        let array = Array::from_shape_vec(shape(sorted.extents()), sorted.into_vec()?);
        Ok(array.expect("the extents fit the elements").permuted_axes(shape(inverse(order)).into_pattern()))
    }
}

impl<T: Element, const R: usize, S: Space> View<T, R, S>
where
    Shape<R>: Dimension,
{
    /// Even an empty array has a limit on its other extents.
    fn check_for_ndarray(&self) -> Result<()> {
        let (label, extents) = (self.label(), self.extents());
        let len = extents.iter().try_fold(1isize, |len, &extent| len.checked_mul(extent.max(1).try_into().ok()?));
        len.map(drop).ok_or_else(|| invalid!("view {label:?} has extents {extents:?}, which are too large for ndarray"))
    }

    /// The array that `make` builds from a shape and an address. It takes no negative strides, so such axes start at
    /// their other end and are inverted afterwards.
    fn array<D: RawData>(
        &self,
        make: impl FnOnce(StrideShape<Shape<R>>, *mut T) -> ArrayBase<D, Shape<R>>,
    ) -> Result<ArrayBase<D, Shape<R>>> {
        self.check_for_ndarray()?;
        if self.is_empty() {
            return Ok(make(shape(self.extents()).into(), self.header.start()));
        }
        let strides: [isize; R] = std::array::from_fn(|k| if self.extent(k) > 1 { self.strides()[k] } else { 0 });
        let backwards = (0..R).filter(|&axis| strides[axis] < 0);
        let lowest = backwards.clone().try_fold(self.as_view(), SubView::reversed)?.header.data;
        let mut array = make(shape(self.extents()).strides(shape(strides.map(isize::unsigned_abs))), lowest);
        backwards.for_each(|axis| array.invert_axis(Axis(axis)));
        Ok(array)
    }
}

impl<T: Element, const R: usize, S: HostSpace> View<T, R, S>
where
    Shape<R>: Dimension,
{
    /// Looks at the view as an array, without a copy. For a view of any other space, call this on
    /// [`read`](Self::read).
    pub fn as_ndarray(&self) -> Result<ArrayView<'_, T, Shape<R>>> {
        // SAFETY: the array reaches the view's elements, which are on the host, and borrows `self`.
        self.array(|shape, data| unsafe { ArrayView::from_shape_ptr(shape, data) })
    }

    /// Like [`as_ndarray`](Self::as_ndarray), for writing.
    pub fn as_ndarray_mut(&mut self) -> Result<ArrayViewMut<'_, T, Shape<R>>> {
        // SAFETY: as above, exclusively.
        self.array(|shape, data| unsafe { ArrayViewMut::from_shape_ptr(shape, data) })
    }
}
