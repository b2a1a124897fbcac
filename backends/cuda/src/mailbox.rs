//! What kernels and the host share: the structs of `prelude.cu`, and the pinned memory that holds them.
#![expect(missing_docs, reason = "the fields are described in `prelude.cu`")]

use std::sync::atomic::AtomicU64;

use cudarc::driver::{result, sys};
use granum_core::Result;
use granum_core::backend::MAX_REPORT_WORDS;

use crate::gpu::Checked;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Report {
    pub site: u64,
    pub words: [u64; MAX_REPORT_WORDS],
}

#[repr(C)]
pub struct Mailbox {
    pub faulted: AtomicU64,
    pub fault: Report,
    pub delivery: Delivery,
}

#[repr(C, align(128))]
pub struct Delivery {
    pub delivered: AtomicU64,
    padding: u64,
    pub result: [u32; 256],
}

#[derive(Default)]
#[repr(C)]
pub struct State {
    pub failed: u32,
    pub never: u32,
    pub printed: u64,
    pub capacity: u64,
    pub prints: u64,
    pub mailbox: u64,
}

/// Zeroed host memory that a device reaches at the same address.
pub(crate) struct Pinned<T>(*mut T);

// SAFETY: the memory is owned.
unsafe impl<T> Send for Pinned<T> {}

impl<T> Pinned<T> {
    /// Room for `len` values. The context must be current.
    pub(crate) fn new(len: usize) -> Result<Self> {
        // SAFETY: the new memory has this size.
        unsafe {
            let start = result::malloc_host(len * size_of::<T>(), sys::CU_MEMHOSTALLOC_DEVICEMAP)
                .doing("allocate pinned memory")?
                .cast::<T>();
            start.write_bytes(0, len);
            Ok(Self(start))
        }
    }

    pub(crate) fn as_ptr(&self) -> *mut T {
        self.0
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and its owner has waited for the device. At exit the driver may be gone.
        let _ = unsafe { result::free_host(self.0.cast()) };
    }
}
