//! Random numbers for Granum kernels. A number depends only on a seed, a step, a stream and a position in that stream,
//! so it has the same bits on every backend, and there is no state to set up or to lock.
//!
//! Start from [`Random`]. The manual's page on random numbers defines each stream and each distribution exactly.

extern crate granum_core as granum;

mod counter;
mod distribution;
mod fill;
mod generator;
mod rand;
mod rounds;
mod sfc;
mod source;
mod xoshiro;

pub use counter::{Philox4x32, Philox4x64, Threefry4x32};
pub use distribution::{
    Bernoulli, Distribution, Exponential, Gamma, Integers, InvalidParameter, LogNormal, Normal, Poisson, Standard,
    Uniform,
};
pub use generator::{Generator, Seeded};
pub use sfc::Sfc64;
pub use source::{GridStreams, Random, Streams};
pub use xoshiro::Xoshiro256PlusPlus;

/// The names that most programs need.
pub mod prelude {
    pub use crate::{Generator, Normal, Random, Seeded, Standard, Uniform};
}
