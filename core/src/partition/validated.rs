//! What validated lists of indices have in common: a view that nothing can change.

use crate::domain::Bounds;
use crate::{Body, Element, Int, Kernel, OwnedView, Reduction, Result, Space, SubView, View, device, launch};

/// A view that is borrowed or owned, and only ever read.
#[repr(C)]
pub(super) struct Frozen<'a, K, S> {
    pub(super) view: SubView<'a, K, 1, S>,
    pub(super) owner: Option<OwnedView<K, 1, S>>,
}

impl<'a, K: Int, S: Space> Frozen<'a, K, S> {
    pub(super) fn borrowing(view: &'a View<K, 1, S>) -> Self {
        Self { view: view.as_view(), owner: None }
    }

    pub(super) fn owning(view: OwnedView<K, 1, S>) -> Self {
        // SAFETY: the owner is kept with the handle, and is not written.
        Self { view: unsafe { SubView::new(view.header) }, owner: Some(view) }
    }

    /// Reduces over the positions of the list. That waits, so an earlier fault is an error and never skips a check.
    pub(super) fn survey<T: Element, R: Reduction<T, Partial = T>>(
        &self,
        label: &str,
        reducer: R,
        kernel: Kernel<usize, impl Body<usize, Output = T>>,
    ) -> Result<T> {
        let bounds = Bounds::new(label, (0, self.view.len()))?;
        launch::reduce::<S, _, _, _, _>(self.view.allocation().backend(), label, &bounds, &reducer, &kernel)
    }

    /// The entry at a position, on the host.
    pub(super) fn entry(&self, position: usize) -> Result<K> {
        Ok(self.view.subview(position..position + 1)?.read()?[0])
    }
}

/// An entry as an index, or `usize::MAX`, which is outside every view, if it is negative or too large.
#[device]
pub(super) fn as_index<K: Int>(entry: K) -> usize {
    let index = entry.cast::<usize>();
    if entry >= K::ZERO && index.cast::<K>() == entry { index } else { usize::MAX }
}

/// Lets a `repr(C)` struct whose first field is `list: Frozen` be read like its view, on the host and in kernels.
macro_rules! validated_list {
    ($name:ident) => {
        impl<K: Int, S: Space> $name<'_, K, S> {
            /// The view, to be changed and validated again, unless it is borrowed.
            pub fn into_owned(self) -> Option<$crate::OwnedView<K, 1, S>> {
                self.list.owner
            }
        }

        impl<K, S> std::ops::Deref for $name<'_, K, S> {
            type Target = View<K, 1, S>;

            #[inline(always)]
            fn deref(&self) -> &View<K, 1, S> {
                &self.list.view
            }
        }

        impl<K: Int, S: Space> std::fmt::Debug for $name<'_, K, S> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.list.view).finish()
            }
        }

        // SAFETY: the view's header comes first, and a kernel cannot make a list.
        unsafe impl<K: Int, S: Space> $crate::types::Value for $name<'_, K, S> {
            const TYPE: &'static $crate::types::Type<'static> = View::<K, 1, S>::TYPE;
        }

        // SAFETY: forwards to the view.
        unsafe impl<K: Int, S: Space> DeviceType for $name<'_, K, S> {
            const IS_VIEW: bool = true;

            #[inline(always)]
            fn visit_views(&self, visitor: &mut impl $crate::types::ViewVisitor) {
                self.list.view.visit_views(visitor);
            }

            #[inline(always)]
            fn view_extents(&self) -> Option<&[usize]> {
                self.list.view.view_extents()
            }

            #[inline(always)]
            unsafe fn localize(this: *mut Self, near: &mut $crate::types::Cursor, far: &mut $crate::types::Cursor, unit: bool) {
                // SAFETY: the view is part of the copy.
                unsafe { DeviceType::localize(&raw mut (*this).list.view, near, far, unit) }
            }
        }
    };
}
pub(super) use validated_list;
