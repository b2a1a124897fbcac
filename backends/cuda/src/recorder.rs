//! A space that keeps the sources of its launches and runs nothing, for tests and benchmarks of compilation.

use std::alloc::Layout as MemoryLayout;
use std::sync::{Arc, Mutex, PoisonError};

use granum_core::backend::{AfterFault, Allocation, Arguments, Backend, Device, Launch, Memory};
use granum_core::{Error, ErrorKind, Layout, Result, Space};

use crate::source::{Checks, Source};

/// A space whose views have no memory. Transfers and reductions end with [`Recording::no_result`].
#[derive(Clone)]
pub struct Recording(Backend);

impl Recording {
    /// The source of each launch in `work`.
    pub fn sources(checks: Checks, work: impl FnOnce(&Self) -> Result<()>) -> Result<Vec<Source>> {
        let recorder = Arc::new(Recorder { checks, sources: Mutex::default() });
        work(&Self(Backend::Device(recorder.clone())))?;
        Ok(std::mem::take(&mut recorder.sources.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// The error of whatever would need the device to have run.
    pub fn no_result() -> Error {
        Error::new(ErrorKind::Backend, "a recording has no data")
    }
}

// SAFETY: the backend is a device and never changes.
unsafe impl Space for Recording {
    const HOST: bool = false;

    fn backend(&self) -> &Backend {
        &self.0
    }
}

struct Recorder {
    checks: Checks,
    sources: Mutex<Vec<Source>>,
}

struct Nowhere;

impl Memory for Nowhere {
    fn address(&self) -> *mut u8 {
        std::ptr::null_mut()
    }
}

// SAFETY: every call that would expose this device's memory or results fails.
unsafe impl Device for Recorder {
    fn name(&self) -> &str {
        "recorder"
    }

    fn preferred_layout(&self) -> Layout {
        Layout::RowMajor
    }

    fn max_scratch(&self) -> usize {
        48 << 10
    }

    fn allocate(self: Arc<Self>, _: &str, _: MemoryLayout, _: bool) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Nowhere))
    }

    unsafe fn upload(&self, _: &Allocation, _: *mut u8, _: *const u8, _: usize, _: AfterFault) -> Result<()> {
        Err(Recording::no_result())
    }

    unsafe fn download(&self, _: &Allocation, _: *const u8, _: *mut u8, _: usize) -> Result<()> {
        Err(Recording::no_result())
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let mut arguments = Arguments::default();
        arguments.pack(launch.captures, &mut |_| {});
        let source = Source::with_checks(launch, &arguments, self.checks)?;
        self.sources.lock().unwrap_or_else(PoisonError::into_inner).push(source);
        if launch.reduction.is_some() { Err(Recording::no_result()) } else { Ok(()) }
    }

    fn fence(&self) -> Result<()> {
        Ok(())
    }
}
