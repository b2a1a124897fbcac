//! What a backend needs to know to sort a view.

use super::{Allocation, View};
use crate::backend::{foreign_view, refuse_while_recording};
use crate::error::invalid;
use crate::types::{ScalarType, Type};
use crate::{Element, Number, Result, Space};

/// The elements of a view with one axis, which is borrowed exclusively.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    /// The first element.
    pub data: *mut u8,
    /// The distance between neighbours, in elements.
    pub stride: isize,
    /// The size of an element, which may be zero.
    pub size: usize,
    /// The memory that holds the elements.
    pub allocation: &'a Allocation,
}

impl<'a> Column<'a> {
    fn of<T: Element, S: Space>(view: &'a mut View<T, 1, S>) -> Self {
        let (data, [stride]) = (view.header.data.cast(), view.strides());
        Self { data, stride, size: size_of::<T>(), allocation: view.allocation() }
    }
}

/// A stable sort in place: integers ascending, and floats in the order of `total_cmp`.
#[non_exhaustive]
pub struct SortPlan<'a> {
    /// The label for errors and profiles.
    pub label: &'a str,
    /// The number of keys, and of values.
    pub len: usize,
    /// The type of the keys.
    pub key: ScalarType,
    /// Only this many low bits differ between keys. If that is untrue, any permutation may result.
    pub bits: u32,
    /// The keys.
    pub keys: Column<'a>,
    /// What moves along with the keys.
    pub values: Option<Column<'a>>,
}

impl<'a> SortPlan<'a> {
    /// Describes a sort on `space`. It is an error if the lengths differ, the space cannot reach a view, or the thread
    /// is recording a graph.
    pub fn new<K: Number, V: Element, S: Space>(
        space: &S,
        label: &'a str,
        keys: &'a mut View<K, 1, S>,
        values: Option<&'a mut View<V, 1, S>>,
        bits: u32,
    ) -> Result<Self> {
        refuse_while_recording(|| format!("run {label} on {:?}", keys.label()))?;
        let Type::Scalar(key) = *K::TYPE else { unreachable!("a number is a scalar") };
        let len = keys.len();
        if let Some(values) = values.as_ref().filter(|values| values.len() != len) {
            let (a, b, n) = (keys.label(), values.label(), values.len());
            return Err(invalid!(
                "cannot run {label} on {a:?} [{len}] and {b:?} [{n}]: lengths differ; pass a subview"
            ));
        }
        let (keys, values) = (Column::of(keys), values.map(Column::of));
        let mut allocations = [keys].into_iter().chain(values).map(|column| column.allocation);
        match allocations.find(|allocation| !space.backend().reaches(allocation.backend())) {
            Some(foreign) => Err(foreign_view(label, space.name(), foreign)),
            None => Ok(Self { label, len, key, bits: bits.min(key.bits()), keys, values }),
        }
    }
}
