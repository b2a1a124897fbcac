//! Device memory, allocated and freed in stream order from the GPU's pool, and page-locked host memory.

use std::alloc::Layout;
use std::any::Any;
use std::fmt;
use std::sync::Arc;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUresult};
use granum_core::backend::{Allocation, Memory};
use granum_core::profile::{Kind, observe};
use granum_core::{Error, ErrorKind, Result};

use crate::foreign::ForeignMemory;
use crate::gpu::{Checked, Gpu};
use crate::instance::Instance;
use crate::journal::Ledger;
use crate::stream::Stream;

/// The driver aligns every allocation to at least this many bytes.
const ALIGNMENT: usize = 256;

/// The bytes in which an allocation of the driver has room for `layout`.
pub(crate) fn padded(layout: Layout) -> usize {
    layout.size() + layout.align().saturating_sub(ALIGNMENT)
}

/// How much of a GPU's memory is taken, in bytes: see [`Cuda::memory_use`](crate::Cuda::memory_use).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// What this process has in views and scratch.
    pub used: usize,
    /// What this process has freed and keeps for its next views.
    pub pooled: usize,
    /// What no process has.
    pub free: usize,
    /// The size of the memory.
    pub total: usize,
}

impl MemoryUse {
    pub(crate) fn of(gpu: &Gpu) -> Result<Self> {
        use sys::CUmemPool_attribute::{CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, CU_MEMPOOL_ATTR_USED_MEM_CURRENT};
        gpu.enter()?;
        let bytes = |attribute| {
            let mut bytes = 0usize;
            // SAFETY: both attributes have 64 bits.
            let status = unsafe { sys::cuMemPoolGetAttribute(gpu.pool, attribute, (&raw mut bytes).cast()) };
            status.doing("describe the memory pool").map(|()| bytes)
        };
        let (used, reserved) = (bytes(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?, bytes(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?);
        let (free, total) = result::mem_get_info().doing("describe the GPU")?;
        Ok(Self { used, pooled: reserved.saturating_sub(used), free, total })
    }
}

/// Gives the pool's unused memory back to the driver.
pub(crate) fn release_pool(gpu: &Gpu) -> Result<()> {
    gpu.enter()?;
    // Frees that are still queued, on any stream, hold memory until they have run.
    result::ctx::synchronize().doing("wait for the GPU")?;
    // SAFETY: the pool is never destroyed.
    unsafe { sys::cuMemPoolTrimTo(gpu.pool, 0) }.doing("release pooled memory")
}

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
        let _span = observe(Kind::Allocation, label, &gpu.name, size);
        gpu.enter()?;
        // SAFETY: the handles are valid, and the block has `size` bytes once it is allocated.
        unsafe {
            // The driver would otherwise take its time over a size that cannot succeed.
            let mut allocate = || {
                if size > gpu.memory {
                    CUresult::CUDA_ERROR_OUT_OF_MEMORY
                } else {
                    // An atomic operation on one or two bytes works on the word around them.
                    sys::cuMemAllocFromPoolAsync(&mut block.address, size.next_multiple_of(4), gpu.pool, stream.handle)
                }
            };
            let mut status = allocate();
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                release_pool(gpu)?;
                status = allocate();
            }
            if status == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                // The failed attempt may have left memory in the pool.
                release_pool(gpu)?;
                let MemoryUse { free, total, .. } = MemoryUse::of(gpu)?;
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
        self.stream
            .timed(|| unsafe { result::memset_d8_async(self.address, 0, self.size, self.stream.handle) })
            .doing("zero memory")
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
    pub(crate) align: usize,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) home: Arc<Instance>,
}

impl ViewMemory {
    /// The memory behind an allocation, if it is this backend's.
    #[inline]
    pub(crate) fn of(allocation: &Allocation) -> Option<&Self> {
        let memory = allocation.memory()? as &dyn Any;
        memory.downcast_ref().or_else(|| memory.downcast_ref::<ForeignMemory>().map(|foreign| &foreign.tracked))
    }
}

impl Memory for ViewMemory {
    fn address(&self) -> *mut u8 {
        std::ptr::without_provenance_mut((self.block.address as usize).next_multiple_of(self.align))
    }
}

/// Host memory that every GPU reaches, at the same address. It is not initialised.
pub(crate) struct PageLocked(*mut u8);

// SAFETY: the memory is owned.
unsafe impl Send for PageLocked {}
// SAFETY: a shared reference gives only the address.
unsafe impl Sync for PageLocked {}

impl PageLocked {
    /// A context must be current, here and when the memory is dropped.
    pub(crate) fn new(size: usize, purpose: fmt::Arguments<'_>) -> Result<Self> {
        let (mut start, flags) = (std::ptr::null_mut(), sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP);
        // SAFETY: this only writes `start`.
        match unsafe { sys::cuMemHostAlloc(&mut start, size.max(1), flags) } {
            // The flags are valid, so an invalid value is a size beyond the address space.
            CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_INVALID_VALUE => Err(Error::new(
                ErrorKind::OutOfMemory,
                format_args!("cannot allocate {size} bytes for {purpose}: the host is out of page-locked memory"),
            )),
            status => status.doing("allocate page-locked memory").map(|()| Self(start.cast())),
        }
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.0
    }
}

impl Drop for PageLocked {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and the driver waits for work that uses it. At exit the driver may be gone.
        let _ = unsafe { result::free_host(self.0.cast()) };
    }
}

/// The memory of a pinned host view. Transfers wait, so no queued work refers to it.
pub(crate) struct PinnedMemory {
    block: PageLocked,
    align: usize,
    gpu: Arc<Gpu>,
}

impl PinnedMemory {
    pub(crate) fn new(gpu: &Arc<Gpu>, label: &str, layout: Layout, zeroed: bool) -> Result<Self> {
        gpu.enter()?;
        let block = PageLocked::new(padded(layout), format_args!("view {label:?}"))?;
        if zeroed {
            // SAFETY: the block has this size.
            unsafe { block.start().write_bytes(0, padded(layout)) };
        }
        Ok(Self { block, align: layout.align(), gpu: Arc::clone(gpu) })
    }
}

impl Memory for PinnedMemory {
    fn address(&self) -> *mut u8 {
        self.block.start().map_addr(|address| address.next_multiple_of(self.align))
    }
}

impl Drop for PinnedMemory {
    fn drop(&mut self) {
        // The block is freed next, perhaps by a thread that has never used the GPU.
        let _ = self.gpu.enter();
    }
}
