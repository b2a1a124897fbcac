//! The types that sort without a comparison.

use std::cmp::Ordering;

use granum::prelude::*;

/// A primitive integer, which sorts in ascending order, or a float, which sorts in the order of `total_cmp`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a key that sorts by itself",
    note = "pass a comparison to `sort_by`; in generic code, add the bound `SortKey`"
)]
#[device]
pub trait SortKey: Number {
    /// Compares two keys as a sort does.
    fn sort_cmp(self, other: Self) -> Ordering;
}

macro_rules! keys {
    ($compare:ident: $($key:ty),*) => {$(
        #[device]
        impl SortKey for $key {
            #[inline]
            fn sort_cmp(self, other: Self) -> Ordering {
                self.$compare(&other)
            }
        }
    )*};
}
keys!(cmp: u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
keys!(total_cmp: f32, f64);
