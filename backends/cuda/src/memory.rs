//! Device memory, allocated and freed in stream order from the GPU's pool.

use std::any::Any;
use std::sync::Arc;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUresult};
use granum_core::backend::{Allocation, Memory};
use granum_core::{Error, ErrorKind, Result};

use crate::gpu::Checked;
use crate::instance::Instance;
use crate::journal::Ledger;
use crate::stream::Stream;

/// A block that is freed after the work queued on its stream.
pub(crate) struct Block {
    pub(crate) address: u64,
    pub(crate) size: usize,
    stream: Arc<Stream>,
}

impl Block {
    pub(crate) fn new(stream: &Arc<Stream>, label: &str, size: usize, zeroed: bool) -> Result<Self> {
        let mut block = Self { address: 0, size, stream: Arc::clone(stream) };
        if size == 0 {
            return Ok(block);
        }
        let gpu = &stream.gpu;
        gpu.enter()?;
        // SAFETY: the handles are valid, and the block has `size` bytes once it is allocated.
        unsafe {
            // The driver would otherwise take its time over a size that cannot succeed.
            let mut allocate = || {
                if size > gpu.memory {
                    CUresult::CUDA_ERROR_OUT_OF_MEMORY
                } else {
                    sys::cuMemAllocFromPoolAsync(&mut block.address, size, gpu.pool, stream.handle)
                }
            };
            let mut status = allocate();
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                // Frees that are still queued, on any stream, hold memory until they have run.
                result::ctx::synchronize().doing("wait for the GPU")?;
                sys::cuMemPoolTrimTo(gpu.pool, 0).doing("release pooled memory")?;
                status = allocate();
            }
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                sys::cuMemPoolTrimTo(gpu.pool, 0).doing("release pooled memory")?;
                let (free, total) = result::mem_get_info().doing("describe the GPU")?;
                let message = format!(
                    "cannot allocate {size} bytes for view {label:?}: {} has {free} of {total} bytes free",
                    gpu.name
                );
                return Err(Error::new(ErrorKind::OutOfMemory, message));
            }
            status.doing("allocate memory")?;
        }
        if zeroed {
            block.zero()?;
        }
        Ok(block)
    }

    /// Queues the zeroing of the block. The context must be current.
    pub(crate) fn zero(&self) -> Result<()> {
        // SAFETY: the block has this size.
        unsafe { result::memset_d8_async(self.address, 0, self.size, self.stream.handle) }.doing("zero memory")
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.address != 0 && self.stream.gpu.enter().is_ok() {
            // SAFETY: the block is ours. This fails only if the context is lost, and its memory with it.
            let _ = unsafe { result::free_async(self.address, self.stream.handle) };
        }
    }
}

/// The memory of a view.
pub(crate) struct ViewMemory {
    pub(crate) block: Block,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) home: Arc<Instance>,
}

impl ViewMemory {
    /// The memory behind an allocation, if it is this backend's.
    #[inline]
    pub(crate) fn of(allocation: &Allocation) -> Option<&Self> {
        (allocation.memory()? as &dyn Any).downcast_ref()
    }
}

impl Memory for ViewMemory {
    fn address(&self) -> *mut u8 {
        std::ptr::without_provenance_mut(self.block.address as usize)
    }
}
