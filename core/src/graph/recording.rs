//! The recording that a thread is making, which takes its launches and copies in place of running them.

use std::cell::Cell;
use std::sync::Arc;

use super::{Held, Step};
use crate::backend::{Allocation, Backend, foreign_view};
use crate::error::invalid;
use crate::types::ViewVisitor;
use crate::{DeviceType, Result};

pub(crate) struct Recording {
    pub(super) label: String,
    backend: Backend,
    pub(super) steps: Vec<Box<dyn Step>>,
    pub(super) held: Vec<Held>,
}

thread_local! {
    /// Points into the frame of `Recording::of`, or is null.
    static CURRENT: Cell<*mut Recording> = const { Cell::new(std::ptr::null_mut()) };
}

/// Runs `work` with another recording, or none, as the thread's.
fn during<T>(recording: *mut Recording, work: impl FnOnce() -> T) -> T {
    struct Restore(*mut Recording);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let _restore = Restore(CURRENT.replace(recording));
    work()
}

#[inline]
pub(crate) fn is_recording() -> bool {
    !CURRENT.get().is_null()
}

/// Does `work` at once, even while the thread is recording.
pub(crate) fn unrecorded<T>(work: impl FnOnce() -> T) -> T {
    during(std::ptr::null_mut(), work)
}

/// An error if the calling thread is recording a graph, for work that cannot be one of its steps. `action` completes
/// "cannot ...".
#[inline]
pub fn refuse_while_recording(action: impl FnOnce() -> String) -> Result<()> {
    if is_recording() { Recording::with(|recording| Err(recording.refusal(&action()))) } else { Ok(()) }
}

impl Recording {
    pub(super) fn of(backend: &Backend, label: &str, work: impl FnOnce() -> Result<()>) -> Result<Self> {
        refuse_while_recording(|| format!("record graph {label:?}"))?;
        let mut recording =
            Self { label: label.to_owned(), backend: backend.clone(), steps: Vec::new(), held: Vec::new() };
        during(&raw mut recording, work)?;
        Ok(recording)
    }

    /// Lends out the thread's recording, which must exist.
    #[cold]
    pub(crate) fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        // SAFETY: the recording is alive while it is current, and is not current while it is lent out.
        let recording = unsafe { CURRENT.get().as_mut() }.expect("the thread is recording");
        unrecorded(|| work(recording))
    }

    pub(crate) fn refusal(&self, action: &str) -> crate::Error {
        invalid!(
            "cannot {action} while graph {:?} is recorded: nothing has run yet, and a graph holds only launches and \
             copies on its own space, between views that exist",
            self.label
        )
    }

    /// Whether work on this backend can be a step.
    pub(crate) fn covers(&self, backend: &Backend) -> bool {
        match (&self.backend, backend) {
            (Backend::Device(own), Backend::Device(other)) => Arc::ptr_eq(own, other),
            (own, other) => matches!((own, other), (Backend::Host(_), Backend::Host(_))),
        }
    }

    /// Keeps an allocation alive for the step with this label.
    pub(crate) fn hold(&mut self, step: &str, allocation: &Allocation, written: bool) -> Result<()> {
        let Some(allocation) = allocation.shared() else {
            return Err(self.refusal(&format!("use borrowed memory in {step:?}")));
        };
        if std::mem::discriminant(allocation.backend()) != std::mem::discriminant(&self.backend) {
            return Err(foreign_view(step, self.backend.name(), &allocation));
        }
        match self.held.iter_mut().find(|held| Arc::ptr_eq(&held.allocation, &allocation)) {
            Some(held) => held.written |= written,
            None => self.held.push(Held { allocation, written }),
        }
        Ok(())
    }

    /// Keeps alive the views in a value.
    pub(crate) fn hold_views(&mut self, step: &str, value: &impl DeviceType, written: bool) -> Result<()> {
        struct Holder<'a>(&'a mut Recording, &'a str, bool, Result<()>);
        impl ViewVisitor for Holder<'_> {
            fn visit(&mut self, allocation: &Allocation, _: crate::types::UnitStrides) {
                if self.3.is_ok() {
                    self.3 = self.0.hold(self.1, allocation, self.2);
                }
            }
        }
        let mut holder = Holder(self, step, written, Ok(()));
        value.visit_views(&mut holder);
        holder.3
    }

    /// # Safety
    /// The step refers to nothing but itself and allocations that are held.
    pub(crate) unsafe fn push<'a>(&mut self, step: Box<dyn Step + 'a>) {
        // SAFETY: so its lifetime means nothing.
        self.steps.push(unsafe { std::mem::transmute::<Box<dyn Step + 'a>, Box<dyn Step>>(step) });
    }
}
