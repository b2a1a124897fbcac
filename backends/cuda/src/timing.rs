//! The time of queued work for the profile, from a pair of events around it.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use cudarc::driver::result::ctx;
use granum_core::Result;
use granum_core::profile::{Queue, Timer, Timing};

use crate::gpu::Gpu;
use crate::stream::{Event, Stream};

/// The driver gives the time between events as an `f32`, and the GPU's clock drifts from the host's. Within this time
/// of an anchor, neither matters.
const ANCHOR_LIFE: Duration = Duration::from_secs(1);

/// One moment on both clocks.
struct Anchor {
    gpu: Arc<Gpu>,
    event: Event,
    at: Instant,
}

impl Anchor {
    fn of(gpu: &Arc<Gpu>) -> Result<Arc<Self>> {
        static LATEST: Mutex<Vec<Arc<Anchor>>> = Mutex::new(Vec::new());
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        latest.retain(|anchor| anchor.at.elapsed() < ANCHOR_LIFE);
        if let Some(anchor) = latest.iter().find(|anchor| Arc::ptr_eq(&anchor.gpu, gpu)) {
            return Ok(Arc::clone(anchor));
        }
        // An idle stream passes the event at once.
        let (idle, event) = (Stream::new(Arc::clone(gpu))?, Event::timed()?);
        event.record(&idle)?;
        event.wait()?;
        let anchor = Arc::new(Self { gpu: Arc::clone(gpu), event, at: Instant::now() });
        latest.push(Arc::clone(&anchor));
        Ok(anchor)
    }
}

struct Pair {
    anchor: Arc<Anchor>,
    start: Event,
    end: Event,
}

impl Pair {
    /// A timer may be asked in the middle of work for another GPU, whose context must stay current.
    fn in_context<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let before = ctx::get_current().ok()?;
        let result = self.anchor.gpu.enter().and_then(|()| work());
        // SAFETY: the context was current a moment ago, and null stands for none.
        unsafe { ctx::set_current(before.unwrap_or_default()) }.ok().and(result.ok())
    }
}

impl Timer for Pair {
    fn is_finished(&self) -> bool {
        self.in_context(|| Ok(self.end.is_pending())) != Some(true)
    }

    fn wait(&self) -> Option<Range<Instant>> {
        self.in_context(|| {
            self.end.wait()?;
            let start = self.anchor.at + self.start.since(&self.anchor.event)?;
            Ok(start..start + self.end.since(&self.start)?)
        })
    }
}

impl Stream {
    /// Calls `enqueue`, and has what it queues timed if the profile wants that.
    #[inline]
    pub(crate) fn timed<T>(&self, enqueue: impl FnOnce() -> T) -> T {
        // If an event fails, so does the work, with a better message.
        let started = Timing::wanted().and_then(|timing| Some((timing, self.start().ok()?)));
        let result = enqueue();
        if let Some((timing, pair)) = started.filter(|(_, pair)| pair.end.record(self).is_ok()) {
            timing.queued(Queue { space: self.gpu.name.as_str().into(), id: self.handle.addr() }, Box::new(pair));
        }
        result
    }

    #[cold]
    fn start(&self) -> Result<Pair> {
        self.gpu.enter()?;
        let pair = Pair { anchor: Anchor::of(&self.gpu)?, start: Event::timed()?, end: Event::timed()? };
        pair.start.record(self).map(|()| pair)
    }
}
