//! Writing one slab of a view while the others are read.

use std::ops::Index;

use crate::error::invalid;
use crate::{DeviceType, Element, Result, Space, SubView, SubViewMut, View, device};

/// A view without one of its slabs, which kernels index like the whole view: see `View::split_slab_mut`.
#[derive(Clone, DeviceType)]
pub struct OtherSlabs<'a, T: Element, const R: usize, S: Space> {
    /// The elements of the missing slab belong to another handle.
    view: SubView<'a, T, R, S>,
    axis: usize,
    slab: usize,
}

#[device]
impl<T: Element, const R: usize, S: Space> OtherSlabs<'_, T, R, S> {
    /// The extents of the whole view.
    pub fn extents(&self) -> [usize; R] {
        self.view.extents()
    }
}

#[device]
impl<T: Element, const R: usize, S: Space> Index<[usize; R]> for OtherSlabs<'_, T, R, S> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: [usize; R]) -> &T {
        // Indexing by a variable axis would put the index in memory on a GPU.
        let mut written = false;
        for axis in 0..R {
            written |= (axis == self.axis) & (index[axis] == self.slab);
        }
        let (axis, slab) = (self.axis, self.slab);
        assert!(!written, "index {index:?} is in slab {slab} of axis {axis}, which is being written");
        &self.view[index]
    }
}

impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    fn split_slab<const M: usize>(
        &mut self,
        axis: usize,
        slab: usize,
    ) -> Result<(SubViewMut<'_, T, M, S>, OtherSlabs<'_, T, R, S>)> {
        let (extents, strides) = (self.extents(), self.strides());
        if extents.get(axis).is_none_or(|&extent| slab >= extent) {
            return Err(invalid!(
                "view {:?} with extents {extents:?} has no slab {slab} along axis {axis}",
                self.label()
            ));
        }
        let kept: [usize; M] = std::array::from_fn(|k| k + usize::from(k >= axis));
        let offset = (slab as isize).wrapping_mul(strides[axis]);
        let own = self.header.moved(offset, kept.map(|k| extents[k]), kept.map(|k| strides[k]));
        // SAFETY: both borrow `self` exclusively, and the second refuses every index of the first.
        Ok(unsafe { (SubViewMut::new(own), OtherSlabs { view: SubView::new(self.header), axis, slab }) })
    }
}

macro_rules! ranks {
    ($($r:literal $m:literal),*) => {$(
        impl<T: Element, S: Space> View<T, $r, S> {
            /// Splits off the slab at `index` along `axis`, for writing, without that axis. The other slabs keep their
            /// indices, and reading the one that was split off through them is a fault.
            pub fn split_slab_mut(
                &mut self,
                axis: usize,
                index: usize,
            ) -> Result<(SubViewMut<'_, T, $m, S>, OtherSlabs<'_, T, $r, S>)> {
                self.split_slab(axis, index)
            }
        }
    )*};
}
ranks!(2 1, 3 2, 4 3, 5 4, 6 5, 7 6, 8 7);
