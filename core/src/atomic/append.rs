//! Appending to a view of fixed length.

use std::marker::PhantomData;

use super::cells::Cells;
use super::shared_by_all;
use crate::partition::shared_piece;
use crate::{DeviceType, Element, OwnedView, Result, Space, SubViewMut, View, device};

#[derive(DeviceType)]
struct List<T: Element, S: Space> {
    items: SubViewMut<'static, T, 1, S>,
    count: Cells<usize, 1, S>,
}

/// Gives every iteration an [`Appender`]: see [`View::append`].
#[derive(DeviceType)]
pub struct Appending<'a, T: Element, S: Space>((List<T, S>,), PhantomData<&'a mut T>);

shared_by_all!(Appending[T: Element, S: Space][T, S] => Appender);

shared_piece! {
    /// A list of bounded length that any iteration can push to.
    Appender[T: Element, S: Space][T, S](List<T, S>)
}

#[device]
impl<T: Element, S: Space> Appender<T, S> {
    /// Adds an item and gives its position. If the view is full, the item is only counted.
    pub fn push(&self, item: T) -> Option<usize> {
        let position = self.0.count.add([0], 1, 0);
        if position >= self.0.items.len() {
            return None;
        }
        // SAFETY: the position is in range, and the count gives it out once.
        unsafe { *self.0.items.unchecked_address([position]) = item };
        Some(position)
    }
}

/// What [`View::append`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "the view may have been too short"]
pub struct Appended {
    /// How many elements at the start of the view hold items.
    pub len: usize,
    /// How many items were pushed. If that is more than `len`, the others are lost.
    pub needed: usize,
}

impl<T: Element, S: Space> View<T, 1, S> {
    /// Calls `launch` with an output whose items fill this view from its start, in no particular order, and waits for
    /// their number.
    pub fn append(&mut self, launch: impl FnOnce(Appending<'_, T, S>) -> Result<()>) -> Result<Appended> {
        let mut count = OwnedView::<usize, 1, S>::dense(self.allocation().backend(), self.label(), [1], [0], true)?;
        // SAFETY: both views are borrowed until the output is gone.
        let list = unsafe { List { items: SubViewMut::new(self.header), count: Cells::of(&mut count) } };
        launch(Appending((list,), PhantomData))?;
        let needed = count.read()?[0];
        Ok(Appended { len: needed.min(self.len()), needed })
    }
}
