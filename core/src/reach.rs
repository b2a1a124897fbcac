//! What a launch learns about a kernel's accesses before it runs.

use std::marker::PhantomData;

use crate::backend::Allocation;
use crate::lang::describe::{Call, Slot, call};
use crate::team::Demand;
use crate::types::{DeviceType, Shape, Type, UnitStrides, Value, ViewVisitor};
use crate::{Coordinates, Partition};

/// The orders in which a kernel may run as one loop over the memory of its views. It may if its index only selects its
/// own element of dense views, which have the extents of the launch.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dense {
    pub(crate) row_major: bool,
    /// Such a loop gives every view a last stride of 1, so the kernel uses none in any other way.
    pub(crate) column_major: bool,
}

/// A view with one axis more than its launch, of which each iteration reaches only the row at its own index. That row
/// exists, and its stride is 1.
#[derive(Clone, Copy, Default)]
pub struct OwnRow {
    /// The address of the capture or output that holds the view.
    pub(crate) holder: usize,
    /// The elements in a row, or 0 if this launch does not use most of such a row.
    pub len: usize,
    /// The size of an element.
    pub size: usize,
    /// Whether the kernel may write the row.
    pub written: bool,
    /// Whether an iteration that does not fault writes the whole row, and reads none of it.
    pub overwritten: bool,
}

/// The first few own rows of a kernel.
#[derive(Default)]
pub(crate) struct OwnRows {
    pub(crate) all: [OwnRow; 8],
    pub(crate) count: usize,
}

/// The box of indices of a launch, narrowed to those whose provable accesses are in range.
#[doc(hidden)]
pub struct Reach<'a> {
    /// The launch's own box, as first and one-past-last index.
    pub(crate) launch: (&'a [usize], &'a [usize]),
    pub(crate) start: &'a mut [usize],
    pub(crate) end: &'a mut [usize],
    pub(crate) refusal: Option<String>,
    pub(crate) demand: Demand,
    pub(crate) dense: Dense,
    /// How much further apart in memory neighbours are along the launch's last axis than along its first.
    pub(crate) lean: isize,
    pub(crate) rows: Option<&'a mut OwnRows>,
}

/// Calls `look` with the shape of each view in a value.
#[inline(always)]
pub(crate) fn with_shapes(value: &impl DeviceType, look: impl FnMut(Shape<'_>)) {
    struct Shapes<F>(F);
    impl<F: FnMut(Shape<'_>)> ViewVisitor for Shapes<F> {
        #[inline(always)]
        fn visit_shape(&mut self, shape: Shape<'_>) {
            self.0(shape);
        }
    }
    value.visit_views(&mut Shapes(look));
}

impl Reach<'_> {
    /// Axis `axis` of `view` is read or `written` at the index along `along` plus `least..=most`. An `axis` of `None`
    /// means that the whole index is used.
    #[inline(always)]
    pub fn access<T: DeviceType>(
        &mut self,
        view: &T,
        written: bool,
        axis: Option<usize>,
        along: usize,
        (least, most): (i32, i32),
    ) {
        let Some(extents) = view.view_extents() else { return };
        let (axes, along) = axis.map_or((0..extents.len(), 0), |axis| (axis..axis + 1, along));
        for (axis, along) in axes.zip(along..) {
            self.start[along] = self.start[along].max(least.min(0).unsigned_abs() as usize);
            self.end[along] = self.end[along].min(extents[axis].saturating_add_signed(-(most as isize)));
            with_shapes(view, |Shape { strides, .. }| self.step(along, strides[axis], written));
        }
    }

    /// Neighbours along an axis of the launch are `stride` elements apart in a view.
    #[inline(always)]
    fn step(&mut self, along: usize, stride: isize, written: bool) {
        /// From this stride on, each access has a cache line to itself.
        const FAR: usize = 16;
        let side = isize::from(along + 1 == self.start.len()) - isize::from(along == 0);
        self.lean += side * (1 + isize::from(written)) * (stride.unsigned_abs().clamp(1, FAR) as isize - 1);
    }

    /// Axis `axis` of `view` is accessed by an inner loop that stays below `end`, if that is known.
    #[inline(always)]
    pub fn inner<T: DeviceType>(&mut self, view: &T, axis: usize, end: Option<usize>) {
        if view.view_extents().is_some_and(|extents| end.is_none_or(|end| end > extents[axis])) {
            self.end.fill(0);
        }
    }

    /// `view` is accessed only at the launch's index and one more, which takes this many `places` or comes from a loop
    /// that stays below `end`. If the kernel `fills`, its one access stores to every place below that.
    #[inline(always)]
    pub fn row<T: DeviceType>(&mut self, view: &T, written: bool, places: usize, end: Option<usize>, fills: bool) {
        let (Some(rows), Some((&len, outer))) = (&mut self.rows, view.view_extents().and_then(<[usize]>::split_last))
        else {
            return;
        };
        let exists = T::IS_VIEW
            && outer.len() == self.launch.1.len()
            && outer.iter().zip(self.launch.1).all(|(extent, end)| end <= extent);
        let Some(row) = rows.all.get_mut(rows.count) else { return };
        // A view keeps its place in every launch of a kernel, since compiled code goes by that.
        rows.count += 1;
        with_shapes(view, |shape| {
            if exists && shape.strides[outer.len()] == 1 && places.max(end.unwrap_or(0)) >= len / 2 {
                let (holder, overwritten) = (std::ptr::from_ref(view).addr(), fills && end == Some(len));
                *row = OwnRow { holder, len, size: shape.size, written, overwritten };
            }
        });
    }

    /// The value of a loop's end, if it is a `usize`. As a method of `&self`, a user's trait could take its place.
    #[inline(always)]
    pub fn size<T: Value>(end: &T) -> Option<usize> {
        let is_size = const { matches!(T::TYPE, Type::Scalar(crate::ir::ScalarType::Unsigned(usize::BITS))) };
        // SAFETY: the value is such an integer.
        is_size.then(|| unsafe { *std::ptr::from_ref(end).cast() })
    }

    /// The value of a loop's end that asks a view for its length, or for its extent along an axis that it has.
    #[inline(always)]
    pub fn measure<T: DeviceType, R: Value, D>(
        view: &T,
        axis: Option<usize>,
        end: impl FnOnce() -> Call<R, D>,
    ) -> Option<usize> {
        view.view_extents().filter(|extents| axis.is_none_or(|axis| axis < extents.len()))?;
        // A user's method may hide the view's own and fault, which is then for the kernel to report.
        crate::host::guarded("", || Self::size(&call(end(), Slot::NEW))).ok()?
    }

    /// The kernel uses its index only to select its own element of views. `own` and `other` then follow for each
    /// capture and output.
    #[inline(always)]
    pub fn pointwise(&mut self) -> bool {
        let applies = self.launch.0.len() > 1 && self.launch.0.iter().all(|&start| start == 0);
        self.dense = Dense { row_major: applies, column_major: applies };
        applies
    }

    /// A pointwise kernel indexes `view` with its whole index.
    #[inline(always)]
    pub fn own<T: DeviceType>(&mut self, view: &T) {
        let follows = |size: usize, (&extent, &stride): (&usize, &isize)| {
            (extent == 1 || stride == size as isize).then(|| size * extent)
        };
        if T::IS_VIEW && view.view_extents() == Some(self.launch.1) {
            with_shapes(view, |Shape { strides, .. }| {
                self.dense.row_major &= self.launch.1.iter().zip(strides).try_rfold(1, follows).is_some();
                self.dense.column_major &= self.launch.1.iter().zip(strides).try_fold(1, follows).is_some();
            });
        } else {
            self.dense = Dense::default();
        }
    }

    /// A pointwise kernel uses `value` in another way.
    #[inline(always)]
    pub fn other<T: DeviceType>(&mut self, value: &T) {
        struct Views<'a>(&'a mut Dense);
        impl ViewVisitor for Views<'_> {
            #[inline(always)]
            fn visit(&mut self, _: &Allocation, _: UnitStrides) {
                self.0.column_major = false;
            }
        }
        value.visit_views(&mut Views(&mut self.dense));
    }

    /// Checks that an output has a piece for each index, and counts its scratch.
    #[inline(always)]
    pub fn partition<I: Coordinates>(&mut self, output: &impl Partition<I>, _: PhantomData<I>) {
        // SAFETY: all-zero bytes are an element.
        let mut last: I = unsafe { std::mem::zeroed() };
        last.as_mut_slice().iter_mut().zip(self.launch.1).for_each(|(last, end)| *last = end - 1);
        if !output.has_piece(last) {
            self.refusal = Some(format!("the range ends at {:?}, but {}", self.launch.1, output.describe()));
        }
        with_shapes(output, |Shape { strides, .. }| {
            if strides.len() == I::RANK {
                strides.iter().enumerate().for_each(|(along, &stride)| self.step(along, stride, true));
            }
        });
        output.reserve(&mut self.demand);
        output.show_rows(self);
    }
}
