//! What validated lists of indices have in common. Each owns a copy that nothing can write, not even a graph.

use crate::domain::Bounds;
use crate::{Body, Element, Int, Kernel, Reduction, Result, Space, View, device, launch};

/// Reduces over the positions of a list. That waits, so an earlier fault is an error and never skips a check.
pub(super) fn survey<K: Int, S: Space, T: Element, R: Reduction<T, Partial = T>>(
    list: &View<K, 1, S>,
    label: &str,
    reducer: R,
    kernel: Kernel<usize, impl Body<usize, Output = T>>,
) -> Result<T> {
    let bounds = Bounds::new(label, (0, list.len()))?;
    launch::reduce::<S, _, _, _, _>(list.allocation().backend(), label, &bounds, &reducer, &kernel)
}

/// An entry as an index, or `usize::MAX`, which is outside every view, if it is negative or too large.
#[device]
pub(super) fn as_index<K: Int>(entry: K) -> usize {
    let index = entry.cast::<usize>();
    if entry >= K::ZERO && index.cast::<K>() == entry { index } else { usize::MAX }
}

/// Lets a `repr(C)` struct whose first field is `list: OwnedView` be read like that view, on the host and in kernels.
macro_rules! validated_list {
    ($name:ident) => {
        impl<K, S> std::ops::Deref for $name<K, S> {
            type Target = View<K, 1, S>;

            #[inline(always)]
            fn deref(&self) -> &View<K, 1, S> {
                &self.list
            }
        }

        impl<K: Int, S: Space> std::fmt::Debug for $name<K, S> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.list).finish()
            }
        }

        // SAFETY: the list counts as written where it is part of an output, but nothing writes it.
        unsafe impl<K: Int, S: Space> $crate::Lend for &$name<K, S> {
            fn lends(&self, allocation: &$crate::backend::Allocation, _: bool) -> bool {
                std::ptr::eq(self.allocation(), allocation)
            }
        }

        // SAFETY: the view's header comes first, and a kernel cannot make a list.
        unsafe impl<K: Int, S: Space> $crate::types::Value for $name<K, S> {
            const TYPE: &'static $crate::types::Type<'static> = View::<K, 1, S>::TYPE;
        }

        // SAFETY: forwards to the view.
        unsafe impl<K: Int, S: Space> DeviceType for $name<K, S> {
            const IS_VIEW: bool = true;

            #[inline(always)]
            fn visit_views(&self, visitor: &mut impl $crate::types::ViewVisitor) {
                self.list.visit_views(visitor);
            }

            #[inline(always)]
            fn view_extents(&self) -> Option<&[usize]> {
                self.list.view_extents()
            }

            #[inline(always)]
            unsafe fn localize(
                this: *mut Self,
                near: &mut $crate::types::Cursor,
                far: &mut $crate::types::Cursor,
                unit: crate::types::UnitStrides,
            ) {
                // SAFETY: the view is part of the copy.
                unsafe { DeviceType::localize(&raw mut (*this).list, near, far, unit) }
            }
        }
    };
}
pub(super) use validated_list;
