//! The single-threaded backend of Granum.

use std::sync::Arc;

use granum_core::backend::{Backend, Executor};
use granum_core::{HostSpace, Space};

/// Runs kernels on the calling thread, with the SIMD instructions that the processor has.
#[derive(Clone, Debug)]
pub struct Serial(Backend);

struct CallingThread;

// SAFETY: the provided methods run each item once.
unsafe impl Executor for CallingThread {
    fn name(&self) -> &str {
        "serial"
    }
}

impl Serial {
    /// The serial space.
    pub fn new() -> Self {
        Self(Backend::Host(Arc::new(CallingThread)))
    }
}

impl Default for Serial {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: the backend is a host one and never changes.
unsafe impl Space for Serial {
    const DEVICE: bool = false;

    #[inline]
    fn backend(&self) -> &Backend {
        &self.0
    }
}

// SAFETY: as above.
unsafe impl HostSpace for Serial {}
