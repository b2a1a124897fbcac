//! The borrows that show that nothing else uses a graph's views.

use crate::backend::Allocation;
use crate::{Element, OwnedView, Space, View};

/// What [`Graph::replay`](crate::Graph::replay) takes: references to whole views, and tuples and arrays of these.
///
/// # Safety
/// `lends` is true only if `self` borrows all of the allocation's elements, exclusively if `written`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be lent to a graph",
    note = "pass a tuple of references to the views that the graph uses, such as `(&mut x, &b)`"
)]
pub unsafe trait Lend {
    /// Whether this lets a graph read the allocation, and with `written` write it too.
    fn lends(&self, allocation: &Allocation, written: bool) -> bool;
}

macro_rules! references {
    ($($reference:ty, exclusive: $exclusive:literal, owner: $owner:literal;)*) => {$(
        // SAFETY: an owner has all elements, and so has a view with as many bytes as the allocation.
        unsafe impl<T: Element, const R: usize, S: Space> Lend for $reference {
            fn lends(&self, allocation: &Allocation, written: bool) -> bool {
                let is_whole = $owner || self.len() * size_of::<T>() == allocation.size();
                std::ptr::eq(self.allocation(), allocation) && is_whole && ($exclusive || !written)
            }
        }
    )*};
}
references! {
    &View<T, R, S>, exclusive: false, owner: false;
    &mut View<T, R, S>, exclusive: true, owner: false;
    &OwnedView<T, R, S>, exclusive: false, owner: true;
    &mut OwnedView<T, R, S>, exclusive: true, owner: true;
}

// SAFETY: forwards to the members.
unsafe impl<L: Lend, const N: usize> Lend for [L; N] {
    fn lends(&self, allocation: &Allocation, written: bool) -> bool {
        self.iter().any(|member| member.lends(allocation, written))
    }
}

macro_rules! tuples {
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => { tuples!(@one $first $($rest)*); tuples!($($rest)*); };
    (@one $($name:ident)*) => {
        // SAFETY: forwards to the members.
        #[allow(non_snake_case, unused_variables, reason = "members are named after their types, and may be none")]
        unsafe impl<$($name: Lend),*> Lend for ($($name,)*) {
            fn lends(&self, allocation: &Allocation, written: bool) -> bool {
                let ($($name,)*) = self;
                false $(|| $name.lends(allocation, written))*
            }
        }
    };
}
tuples!(A B C D E F G H I J K L);
