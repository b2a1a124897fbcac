//! The hook, and the list of those who use it.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Instant;

use super::{Event, Queue, shielded};

/// Hears of the regions and operations of all threads.
///
/// Its methods may be called while a backend holds a lock, so they must not call Granum. A panic in one is caught,
/// and the operation goes on.
pub trait Subscriber: Send + Sync {
    /// An event begins on the calling thread.
    fn begin(&self, _event: &Event) {}

    /// An event that this subscriber saw begin ends on the calling thread. A device may only have queued its work.
    fn end(&self, _event: &Event, _at: Instant) {}

    /// Whether [`device`](Self::device) is to be called, which costs each launch on a GPU microseconds.
    fn times_devices(&self) -> bool {
        false
    }

    /// A device ran a piece of an event's work in this time. An event may have several.
    ///
    /// The call comes later and on any thread, at the latest in [`flush`](super::flush).
    fn device(&self, _event: &Event, _queue: &Queue, _time: Range<Instant>) {}
}

/// A subscriber that never unwinds. It is empty only while it is dropped.
struct Shielded(Option<Arc<dyn Subscriber>>);

impl Shielded {
    fn call<T>(&self, method: impl FnOnce(&dyn Subscriber) -> T) -> Option<T> {
        shielded(|| self.0.as_deref().map(method)).flatten()
    }
}

impl Subscriber for Shielded {
    fn begin(&self, event: &Event) {
        self.call(|inner| inner.begin(event));
    }

    fn end(&self, event: &Event, at: Instant) {
        self.call(|inner| inner.end(event, at));
    }

    fn times_devices(&self) -> bool {
        self.call(|inner| inner.times_devices()) == Some(true)
    }

    fn device(&self, event: &Event, queue: &Queue, time: Range<Instant>) {
        self.call(|inner| inner.device(event, queue, time));
    }
}

impl Drop for Shielded {
    fn drop(&mut self) {
        shielded(|| drop(self.0.take()));
    }
}

static SUBSCRIBERS: RwLock<Vec<Arc<dyn Subscriber>>> = RwLock::new(Vec::new());

/// The number of subscribers, and one more until `GRANUM_PROFILE` has been accepted. Zero is the fast path.
static INTEREST: AtomicUsize = AtomicUsize::new(1);

#[inline(always)]
pub(super) fn is_off() -> bool {
    INTEREST.load(Relaxed) == 0
}

pub(super) fn lose_interest() {
    INTEREST.fetch_sub(1, Relaxed);
}

pub(super) fn subscribers() -> Vec<Arc<dyn Subscriber>> {
    SUBSCRIBERS.read().unwrap_or_else(PoisonError::into_inner).clone()
}

/// Tells `subscriber` of each event that begins before the result is dropped.
pub fn subscribe(subscriber: Arc<dyn Subscriber>) -> Subscription {
    let subscriber: Arc<dyn Subscriber> = Arc::new(Shielded(Some(subscriber)));
    SUBSCRIBERS.write().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(&subscriber));
    INTEREST.fetch_add(1, Relaxed);
    Subscription(subscriber)
}

/// Keeps a [`Subscriber`] subscribed. Dropping it also waits for the device times that are due.
#[must_use = "dropping it ends the subscription"]
pub struct Subscription(Arc<dyn Subscriber>);

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut all = SUBSCRIBERS.write().unwrap_or_else(PoisonError::into_inner);
        let place = all.iter().position(|known| Arc::ptr_eq(known, &self.0)).expect("it has subscribed");
        all.remove(place);
        drop(all);
        lose_interest();
        if self.0.times_devices() {
            super::flush();
        }
    }
}
