//! Host memory that a device copies at the full speed of its bus.

use std::sync::Arc;

use crate::backend::{Backend, Device, Executor};
use crate::{HostSpace, Space};

/// The host space whose views are the fastest to copy to and from another space.
///
/// For a device, its memory is page-locked, and work on it runs on the calling thread. For a host space it is that
/// space, so portable code can always stage through it. Page-locked memory is slow to allocate: keep such views and
/// use them again.
#[derive(Clone)]
pub struct Pinned(Backend);

impl Pinned {
    /// The host memory for transfers to and from `space`.
    pub fn new(space: &impl Space) -> Self {
        Self(match space.backend() {
            Backend::Device(device) => Backend::Host(Arc::new(PinnedFor(Arc::clone(device)))),
            host => host.clone(),
        })
    }
}

// SAFETY: the backend is a host one and never changes.
unsafe impl Space for Pinned {
    const DEVICE: bool = false;

    fn backend(&self) -> &Backend {
        &self.0
    }
}

// SAFETY: as above.
unsafe impl HostSpace for Pinned {}

struct PinnedFor(Arc<dyn Device>);

// SAFETY: the provided methods run each item once.
unsafe impl Executor for PinnedFor {
    fn name(&self) -> &str {
        "pinned host"
    }

    fn pinned_for(&self) -> Option<&dyn Device> {
        Some(&*self.0)
    }
}
