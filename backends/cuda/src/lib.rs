//! The NVIDIA GPU backend of Granum. The driver and NVRTC load at run time, so building it needs no CUDA.
//!
//! `source` prints a launch's tree as C++, `compiler` and `nvrtc` compile it, `cache` keeps the result on disk and
//! `gpu` in memory. `instance` implements the backend on one `queue`, whose `journal` tracks faults.

mod cache;
mod chain;
mod compiler;
mod foreign;
mod geometry;
mod gpu;
mod graph;
mod instance;
mod interop;
mod journal;
mod mailbox;
mod memory;
mod nvrtc;
mod queue;
mod recorder;
mod rows;
mod settings;
mod sort;
mod source;
mod stream;
mod timing;
mod transfer;
mod transpose;

use std::any::Any;
use std::sync::Arc;

use granum_core::backend::Backend;
use granum_core::{Result, Space};
pub use interop::CudarcSlice;
pub use memory::MemoryUse;

/// The stages from a launch to machine code, which need no GPU. For tests and benchmarks; nothing here is stable.
#[doc(hidden)]
pub mod offline {
    pub use crate::cache::Cache;
    pub use crate::compiler::Compiler;
    pub use crate::geometry::Addresses;
    pub use crate::mailbox::{Delivery, Mailbox, Report, State};
    pub use crate::nvrtc::{Nvrtc, Target};
    pub use crate::recorder::Recording;
    pub use crate::sort::SortShape;
    pub use crate::source::{Checks, Source};
}

/// Runs kernels on an NVIDIA GPU, in the order of their launches.
///
/// Each call of [`new`](Self::new) makes an instance with its own stream; clones share one. A kernel may use the views
/// of another instance on the same GPU, and then waits for both.
#[derive(Clone, Debug)]
pub struct Cuda(Backend);

impl Cuda {
    /// A new instance on the GPU with this number.
    pub fn new(ordinal: usize) -> Result<Self> {
        Ok(Self(Backend::Device(Arc::new(instance::Instance::new(gpu::Gpu::get(ordinal)?)?))))
    }

    /// Whether the machine has an NVIDIA GPU, usable or not. [`new`](Self::new) tells what is wrong with one.
    pub fn is_present() -> bool {
        !matches!(gpu::census(), gpu::Census::None(_))
    }

    /// The number of GPUs that the driver offers, which is 0 without a driver that works.
    pub fn count() -> usize {
        if let &gpu::Census::Some(count, _) = gpu::census() { count } else { 0 }
    }

    /// How much of the GPU's memory is taken. All instances on a GPU share one pool.
    pub fn memory_use(&self) -> Result<MemoryUse> {
        MemoryUse::of(self.gpu())
    }

    /// Waits for all instances on the GPU, and gives their pooled memory back, so that other libraries and programs
    /// can have it.
    pub fn release_pool(&self) -> Result<()> {
        memory::release_pool(self.gpu())
    }

    fn gpu(&self) -> &gpu::Gpu {
        self.instance().gpu()
    }

    fn instance(&self) -> &instance::Instance {
        let Backend::Device(device) = &self.0 else { unreachable!("the backend is a device") };
        (&**device as &dyn Any).downcast_ref().expect("the device is an instance")
    }
}

// SAFETY: the backend is a device and never changes.
unsafe impl Space for Cuda {
    const HOST: bool = false;

    #[inline]
    fn backend(&self) -> &Backend {
        &self.0
    }
}
