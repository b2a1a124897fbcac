//! The peers that are written in Rust. They know nothing of Granum; the scoreboard feeds, times and checks them.
//!
//! The C++ and CUDA peers in this folder are programs of their own, which `harness.hpp` describes.

pub(crate) mod histogram;
pub(crate) mod parallel;
pub(crate) mod random;
pub(crate) mod scans;
pub(crate) mod serial;

use std::iter::Sum;
use std::ops::{Add, Mul};

/// The element types of the generic peers.
pub(crate) trait Number: Copy + Send + Sync + Add<Output = Self> + Mul<Output = Self> + Sum {}

impl Number for f32 {}
impl Number for f64 {}

/// Point masses, as one array per quantity.
pub(crate) struct Bodies {
    /// The x, y and z coordinates.
    pub(crate) position: [Vec<f32>; 3],
    /// The masses.
    pub(crate) mass: Vec<f32>,
    /// What is added to every squared distance.
    pub(crate) softening: f32,
}
