//! Owners of the driver's streams and events.

use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::{result, sys};
use granum_core::Result;
use granum_core::profile::{Kind, observe};

use crate::gpu::{Checked, Gpu};

pub(crate) struct Stream {
    pub(crate) handle: sys::CUstream,
    pub(crate) gpu: Arc<Gpu>,
}

// SAFETY: a stream may be used from any thread.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    pub(crate) fn new(gpu: Arc<Gpu>) -> Result<Arc<Self>> {
        gpu.enter()?;
        let handle = result::stream::create(result::stream::StreamKind::NonBlocking).doing("create a stream")?;
        Ok(Arc::new(Self { handle, gpu }))
    }

    /// The context must be current.
    pub(crate) fn wait(&self) -> Result<()> {
        let _span = observe(Kind::Fence, "", &self.gpu.name, 0);
        // SAFETY: the stream is alive.
        unsafe { result::stream::synchronize(self.handle) }.doing("finish the queued work")
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is ours, and the driver lets its queued work finish. At exit the driver may be gone.
        let _ = unsafe { result::stream::destroy(self.handle) };
    }
}

/// A point in a stream that the host can wait for.
pub(crate) struct Event(sys::CUevent);

// SAFETY: an event may be used from any thread.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

impl Event {
    /// The context must be current, here and in the other methods.
    pub(crate) fn new() -> Result<Self> {
        result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING).map(Self).doing("create an event")
    }

    /// An event that also notes when the stream passes it.
    pub(crate) fn timed() -> Result<Self> {
        result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT).map(Self).doing("create an event")
    }

    /// The time from an earlier event to this one. Both are timed, and have been passed.
    pub(crate) fn since(&self, earlier: &Self) -> Result<Duration> {
        // SAFETY: both are alive.
        let milliseconds = unsafe { result::event::elapsed(earlier.0, self.0) }.doing("compare events")?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds).max(0.0) / 1e3))
    }

    pub(crate) fn is_pending(&self) -> bool {
        // SAFETY: the event is alive.
        unsafe { sys::cuEventQuery(self.0) == sys::CUresult::CUDA_ERROR_NOT_READY }
    }

    pub(crate) fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both are alive.
        unsafe { result::event::record(self.0, stream.handle) }.doing("record an event")
    }

    /// Waits for the last recorded point, if there is one.
    pub(crate) fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { result::event::synchronize(self.0) }.doing("finish the queued work")
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is ours. At exit the driver may be gone.
        let _ = unsafe { result::event::destroy(self.0) };
    }
}
