//! Named regions, and a hook that tells of each launch, copy, fence and allocation.
//!
//! `GRANUM_PROFILE=summary` prints a table when the program ends, and `GRANUM_PROFILE=trace:FILE` writes a timeline.
//! Both are [`Subscriber`]s, and a program can [`subscribe`] its own.

mod event;
#[cfg(feature = "nvtx")]
mod nvtx;
mod region;
mod setting;
mod span;
mod subscriber;
mod summary;
mod timer;
mod trace;
#[cfg(feature = "tracing")]
mod tracing;

pub use event::{Event, Kind};
pub use region::{Region, pop_region, push_region, region};
pub use span::{Span, observe};
pub(crate) use span::{begin, begin_copy};
pub use subscriber::{Subscriber, Subscription, subscribe};
pub use summary::Summary;
pub use timer::{Queue, Timer, Timing, flush};

#[cfg(feature = "nvtx")]
pub use self::nvtx::Nvtx;
#[cfg(feature = "tracing")]
pub use self::tracing::Tracing;

/// Calls a user's code, whose panic ends here once the panic hook has reported it. A backend may be between queueing
/// work and waiting for it, where unwinding would end the borrows that the work relies on.
fn shielded<T>(call: impl FnOnce() -> T) -> Option<T> {
    // Dropping the payload could panic in turn.
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).map_err(std::mem::forget).ok()
}

/// Takes a lock whose data stays usable after a panic.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
