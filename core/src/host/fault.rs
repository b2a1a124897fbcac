//! Faults on the host: a quiet unwind from the failed check to the launch.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, Location};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use crate::{Cause, Error, Fault, Result};

thread_local! {
    /// The label of the launch that this thread is working on.
    static RUNNING: Cell<Option<*const str>> = const { Cell::new(None) };
}

/// Ends the running kernel with a fault at the caller's line. Outside a kernel, panics.
#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn raise(cause: Cause) -> ! {
    raise_at(cause, Location::caller())
}

#[cold]
#[inline(never)]
#[track_caller]
pub(crate) fn raise_at(cause: Cause, location: &'static Location<'static>) -> ! {
    let Some(label) = RUNNING.get() else { panic!("{cause} at {location}") };
    // SAFETY: `Outcome::guard` borrows the label for as long as it is set.
    let fault = Fault { kernel: unsafe { &*label }.to_owned(), file: location.file(), line: location.line(), cause };
    if cfg!(panic = "abort") {
        eprintln!("{}", Error::from(fault));
        std::process::abort()
    }
    panic::resume_unwind(Box::new(fault))
}

/// Collects the first fault or panic of a launch from its threads.
pub(super) struct Outcome<'a> {
    label: &'a str,
    failed: AtomicBool,
    first: Mutex<Option<Box<dyn Any + Send>>>,
}

impl<'a> Outcome<'a> {
    #[inline]
    pub(super) fn new(label: &'a str) -> Self {
        Self { label, failed: AtomicBool::new(false), first: Mutex::new(None) }
    }

    #[inline]
    pub(super) fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }

    /// Runs part of the launch, unless another part has failed. Never unwinds.
    #[inline]
    pub(super) fn guard(&self, work: impl FnOnce()) {
        if self.has_failed() {
            return;
        }
        let outer = RUNNING.replace(Some(self.label));
        // Outputs hold valid values at every point, and after a fault they are unspecified.
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        RUNNING.set(outer);
        if let Err(payload) = result {
            self.failed.store(true, Relaxed);
            self.first.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(payload);
        }
    }

    /// Returns a fault, and lets any other panic continue.
    #[inline]
    pub(super) fn finish(self) -> Result<()> {
        match self
            .first
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .map(<Box<dyn Any + Send>>::downcast::<Fault>)
        {
            None => Ok(()),
            Some(Ok(fault)) => Err((*fault).into()),
            Some(Err(other)) => panic::resume_unwind(other),
        }
    }
}

/// Runs kernel code on the calling thread, and gives its value or its fault.
#[inline]
pub(crate) fn guarded<T>(label: &str, work: impl FnOnce() -> T) -> Result<T> {
    let (outcome, mut value) = (Outcome::new(label), None);
    outcome.guard(|| value = Some(work()));
    outcome.finish().map(|()| value.expect("work that did not fail has a value"))
}
