//! Parallel algorithms over views with one axis, with the same results on every backend.
//!
//! Each takes the space, then its inputs, then its outputs, and last any function, as a [`kernel!`](granum::kernel).

extern crate granum_core as granum;

mod compact;
mod histogram;
mod lengths;
mod query;
mod runs;
mod search;
mod sort;
mod transform;

pub use compact::*;
pub use histogram::*;
pub use query::*;
pub use runs::*;
pub use search::*;
pub use sort::*;
pub use transform::*;
