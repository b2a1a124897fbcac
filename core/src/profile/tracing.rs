//! Events as spans of the `tracing` crate.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::time::Instant;

use tracing::span::EnteredSpan;

use super::{Event, Queue, Subscriber};

thread_local! {
    /// A span that is open as its thread ends is not closed, since that may need locals which are gone.
    static ENTERED: RefCell<Vec<ManuallyDrop<EnteredSpan>>> = const { RefCell::new(Vec::new()) };
}

/// The subscriber behind `GRANUM_PROFILE=tracing`.
///
/// Each event is an `INFO` span named `granum`, with the fields `kind`, `label`, `space` and `size`. Where `DEBUG` is
/// enabled for the target `granum`, each device time is an event with `kind`, `label`, `space` and `nanoseconds`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tracing;

impl Subscriber for Tracing {
    fn begin(&self, Event { kind, label, space, size, .. }: &Event) {
        let _ = ENTERED.try_with(|entered| {
            let (kind, label, space) = (kind.name(), &**label, &**space);
            let span = tracing::info_span!(target: "granum", "granum", kind, label, space, size).entered();
            entered.borrow_mut().push(ManuallyDrop::new(span));
        });
    }

    fn end(&self, _: &Event, _: Instant) {
        drop(ENTERED.try_with(|entered| entered.borrow_mut().pop()).ok().flatten().map(ManuallyDrop::into_inner));
    }

    fn times_devices(&self) -> bool {
        // At exit the thread's locals are gone, and a layer that needs its own would panic.
        ENTERED.try_with(|_| tracing::enabled!(target: "granum", tracing::Level::DEBUG)).unwrap_or(false)
    }

    fn device(&self, event: &Event, queue: &Queue, time: Range<Instant>) {
        let (kind, label, space) = (event.kind.name(), &*event.label, &*queue.space);
        let nanoseconds = (time.end - time.start).as_nanos() as u64;
        tracing::debug!(target: "granum", parent: None, kind, label, space, nanoseconds, "device time");
    }
}
