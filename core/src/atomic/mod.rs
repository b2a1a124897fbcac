//! Outputs that all iterations share. Each is built on [`cells::Cells`], a view that is touched only atomically.

mod append;
mod cells;
mod number;
mod scatter;
mod scatter_add;
mod view;

pub use append::{Appended, Appender, Appending};
pub use number::AtomicNumber;
pub use scatter::ScatterView;
pub use scatter_add::{ScatterAdd, ScatterAdding};
pub use view::AtomicView;

/// Makes a tuple struct whose field 0 is a handle into an output that gives every index the piece around that handle.
macro_rules! shared_by_all {
    ($output:ident[$($parameter:tt)*][$($argument:tt)*] => $piece:ident) => {
        // SAFETY: the piece touches only atomically what other iterations can reach, and the output borrows all of it.
        #[$crate::device]
        unsafe impl<I: $crate::Coordinates, $($parameter)*> $crate::Partition<I> for $output<'_, $($argument)*> {
            type Piece = $piece<$($argument)*>;

            fn has_piece(&self, _: I) -> bool {
                true
            }

            #[host]
            fn describe(&self) -> String {
                "all iterations share this output".to_owned()
            }

            unsafe fn piece(&mut self, _: I) -> &mut $piece<$($argument)*> {
                $piece::around(&mut self.0)
            }
        }

        impl<$($parameter)*> $crate::partition::Single for $output<'_, $($argument)*> {}
    };
}
use shared_by_all;

/// Gives a piece around `Cells` the methods that tell its size.
macro_rules! measures {
    ($piece:ident) => {
        #[$crate::device]
        impl<T: AtomicNumber, const R: usize, S: Space> $piece<T, R, S> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.0.view.len()
            }

            /// Whether any extent is zero.
            pub fn is_empty(&self) -> bool {
                self.0.view.is_empty()
            }

            /// The number of indices along each axis.
            pub fn extents(&self) -> [usize; R] {
                self.0.view.extents()
            }
        }
    };
}
use measures;
