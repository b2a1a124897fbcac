#![doc = include_str!("../../docs/distributed.md")]

/// Builds an `Invalid` error from a format string.
macro_rules! invalid {
    ($($format:tt)*) => { granum::Error::new(granum::ErrorKind::Invalid, format_args!($($format)*)) };
}

mod collectives;
mod envelope;
mod grid;
mod halo;
mod messages;
mod packed;
mod staging;
mod wire;
mod world;

pub use grid::Grid;
pub use halo::{Halo, Stencil};
pub use messages::Messages;
pub use world::{World, run};
