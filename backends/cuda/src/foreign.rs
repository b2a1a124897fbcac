//! Device memory that another library owns.

use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult};
use granum_core::backend::Memory;
use granum_core::{Error, ErrorKind, Result};

use crate::gpu::Checked;
use crate::instance::Instance;
use crate::journal::Ledger;
use crate::memory::{Block, ViewMemory};

pub(crate) struct ForeignMemory {
    /// What launches need of a view's memory. Its block is empty.
    pub(crate) tracked: ViewMemory,
    start: usize,
}

impl ForeignMemory {
    /// Refuses bytes that kernels cannot reach, since one access to them would cost the process its context.
    pub(crate) fn new(home: Arc<Instance>, label: &str, start: usize, len: usize) -> Result<Self> {
        home.gpu().enter()?;
        if len > 0 && !(is_mapped(start)? && is_mapped(start.saturating_add(len - 1))?) {
            let gpu = &home.gpu().name;
            let message = format!(
                "cannot create view {label:?}: the {len} bytes at {start:#x} are not all memory that {gpu} can reach; \
                 check the address, the extents and the GPU's number"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let block = Block::new(home.stream(), label, 0, false)?;
        Ok(Self { tracked: ViewMemory { block, align: 1, ledger: Ledger::new(label), home }, start })
    }
}

/// Whether kernels in the current context find a byte at this address.
fn is_mapped(address: usize) -> Result<bool> {
    let (mut seen, attribute) = (0u64, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER);
    // SAFETY: the attribute has 64 bits, and the driver only looks the address up.
    match unsafe { sys::cuPointerGetAttribute((&raw mut seen).cast(), attribute, address as u64) } {
        CUresult::CUDA_ERROR_INVALID_VALUE => Ok(false),
        status => status.doing("describe an address").map(|()| seen == address as u64),
    }
}

impl Memory for ForeignMemory {
    fn address(&self) -> *mut u8 {
        std::ptr::without_provenance_mut(self.start)
    }
}

impl Drop for ForeignMemory {
    fn drop(&mut self) {
        // A fault stays in the journal for the next call. This fails only if the context is lost, and its work with it.
        let _ = self.tracked.home.queue(|queue| queue.settle());
    }
}
