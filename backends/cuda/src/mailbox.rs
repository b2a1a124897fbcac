//! What kernels and the host share: the structs of `prelude.cu`, and the pinned memory that holds them.
#![expect(missing_docs, reason = "the fields are described in `prelude.cu`")]

use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;

use granum_core::Result;
use granum_core::backend::MAX_REPORT_WORDS;

use crate::memory::PageLocked;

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
pub(crate) struct Pinned<T>(PageLocked, PhantomData<T>);

impl<T> Pinned<T> {
    /// Room for `len` values. The context must be current.
    pub(crate) fn new(len: usize) -> Result<Self> {
        let memory = PageLocked::new(len * size_of::<T>(), format_args!("the GPU's reports"))?;
        // SAFETY: the new memory has this size.
        unsafe { memory.start().write_bytes(0, len * size_of::<T>()) };
        Ok(Self(memory, PhantomData))
    }

    pub(crate) fn as_ptr(&self) -> *mut T {
        self.0.start().cast()
    }
}
