//! The outputs that `kernel!` finds by itself.

use crate::{Element, OwnedView, Space, SubViewMut, View};

/// What the sugared form can write to. The macro checks that each access stays within the iteration's own piece.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a kernel cannot write to `{Self}`",
    label = "written here",
    note = "a kernel writes only to views, which it needs as a `mut` owner or a `&mut View`"
)]
pub trait Writable {
    type Whole<'a>
    where
        Self: 'a;
    fn whole(&mut self) -> Self::Whole<'_>;
}

macro_rules! writable {
    ($($view:ty),*) => {$(
        impl<T: Element, const R: usize, S: Space> Writable for $view {
            type Whole<'a> = SubViewMut<'a, T, R, S> where Self: 'a;

            #[inline(always)]
            fn whole(&mut self) -> Self::Whole<'_> {
                self.as_view_mut()
            }
        }
    )*};
}
writable!(View<T, R, S>, crate::ForeignView<T, R, S>, OwnedView<T, R, S>, SubViewMut<'_, T, R, S>);

/// Method syntax borrows an owner and reborrows a `&mut View` alike.
#[doc(hidden)]
pub trait WrittenByKernel {
    #[inline(always)]
    fn written_by_kernel(&mut self) -> Self::Whole<'_>
    where
        Self: Writable,
    {
        self.whole()
    }
}
impl<T: ?Sized> WrittenByKernel for T {}

/// Admits only a view, whose indices reach distinct elements, since a user's method can hide `written_by_kernel`.
#[doc(hidden)]
#[inline(always)]
pub fn written<T, const R: usize, S>(view: SubViewMut<'_, T, R, S>) -> SubViewMut<'_, T, R, S> {
    view
}
