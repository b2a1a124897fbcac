//! Plain writes at computed indices, which the user vouches for and a debug build checks.

use std::marker::PhantomData;

use super::cells::Cells;
use crate::partition::{Single, shared_piece};
use crate::{
    Coordinates, DeviceType, Element, OwnedView, Partition, Result, Space, SubViewMut, View, ViewIndex, device,
};

const CHECKED: bool = cfg!(any(debug_assertions, feature = "bounds-check"));

#[derive(DeviceType)]
struct Target<T: Element, const R: usize, S: Space> {
    view: SubViewMut<'static, T, R, S>,
    /// If `CHECKED`, the mark of the iteration that has used each element, or zero.
    users: Cells<u64, R, S>,
    /// This iteration's mark: its index plus one if that has one axis, and else a hash with the top bit set.
    mark: u64,
}

/// Gives every iteration a [`ScatterView`]: see [`View::scatter`].
#[derive(DeviceType)]
pub struct Scattering<'a, T: Element, const R: usize, S: Space> {
    target: (Target<T, R, S>,),
    users: OwnedView<u64, R, S>,
    borrow: PhantomData<&'a mut T>,
}

shared_piece! {
    /// A view of which an iteration can use any element that no other uses. An index outside it is a fault.
    ScatterView[T: Element, const R: usize, S: Space][T, R, S](Target<T, R, S>)
}

impl<T: Element, const R: usize, S: Space> View<T, R, S> {
    /// As an output, gives every iteration the whole view as a [`ScatterView`].
    ///
    /// Debug builds and the `bounds-check` feature keep 8 bytes for each element, and fault when a second iteration
    /// uses one. They do not tell the lanes of a team apart.
    ///
    /// # Safety
    /// No two iterations, of the launch or of a nested loop, use the same element.
    pub unsafe fn scatter(&mut self) -> Result<Scattering<'_, T, R, S>> {
        let (extents, order) = (if CHECKED { self.extents() } else { [0; R] }, std::array::from_fn(|axis| axis));
        let mut users = OwnedView::dense(self.allocation().backend(), self.label(), extents, order, true)?;
        // SAFETY: the output borrows `self` and owns `users`.
        let target = unsafe { Target { view: SubViewMut::new(self.header), users: Cells::of(&mut users), mark: 0 } };
        Ok(Scattering { target: (target,), users, borrow: PhantomData })
    }
}

// SAFETY: the caller of `scatter` vouches for it.
#[device]
unsafe impl<T: Element, const R: usize, S: Space, I: Marked> Partition<I> for Scattering<'_, T, R, S> {
    type Piece = ScatterView<T, R, S>;

    fn has_piece(&self, _: I) -> bool {
        true
    }

    #[host]
    fn describe(&self) -> String {
        format!("all iterations share view {:?}", self.users.label())
    }

    unsafe fn piece(&mut self, index: I) -> &mut ScatterView<T, R, S> {
        self.target.0.mark = index.mark();
        ScatterView::around(&mut self.target)
    }
}

impl<T: Element, const R: usize, S: Space> Single for Scattering<'_, T, R, S> {}

/// An index, as the number that tells its iteration from others.
#[device]
pub trait Marked: Coordinates {
    /// A number other than zero.
    fn mark(self) -> u64;
}

const HASHED: u64 = 1 << 63;

#[device]
impl Marked for usize {
    fn mark(self) -> u64 {
        self as u64 + 1
    }
}

#[device]
impl<const N: usize> Marked for [usize; N] {
    fn mark(self) -> u64 {
        self.iter().fold(0u64, |hash, &along| hash.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(along as u64))
            | HASHED
    }
}

#[device]
impl<T: Element, const R: usize, S: Space> ScatterView<T, R, S> {
    /// Reads an element.
    #[track_caller]
    pub fn get<I: ViewIndex<R>>(&self, index: I) -> T {
        // SAFETY: no other iteration uses the element.
        unsafe { *self.claimed(index.axes()) }
    }

    /// Writes an element.
    #[track_caller]
    pub fn set<I: ViewIndex<R>>(&self, index: I, value: T) {
        // SAFETY: no other iteration uses the element.
        unsafe { *self.claimed(index.axes()) = value };
    }

    #[track_caller]
    fn claimed(&self, index: [usize; R]) -> *mut T {
        let (address, own) = (self.0.view.checked_address(index), self.0.mark);
        if CHECKED {
            let other = self.0.users.exchange(index, own, 0);
            if other != 0 && other != own {
                assert!(own < HASHED, "two iterations use element {index:?} of a scatter view");
                let (first, second) = (own.min(other) - 1, own.max(other) - 1);
                panic!("iterations {first} and {second} both use element {index:?} of a scatter view");
            }
        }
        address
    }
}
