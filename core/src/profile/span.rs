//! The events that are open on a thread.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Instant;

use super::subscriber::{is_off, subscribers};
use super::{Event, Kind, setting, timer};
use crate::Result;
use crate::backend::{Allocation, Backend};
use crate::graph::is_recording;

/// A deeper region counts as part of the one around it, so that a missing pop cannot make every event slow.
const MAX_DEPTH: usize = 64;

thread_local! {
    /// From the outermost to the innermost.
    static OPEN: RefCell<Vec<Arc<Event>>> = const { RefCell::new(Vec::new()) };
}

/// An open event, which ends when this is dropped.
#[must_use = "dropping it ends the event"]
pub struct Span(Option<Arc<Event>>, PhantomData<*const ()>);

impl Span {
    const NONE: Self = Self(None, PhantomData);
}

impl Drop for Span {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(event) = &self.0 {
            close(event);
        }
    }
}

/// Reports an operation of a backend or a library, which lasts until the result is dropped.
///
/// A fence or an allocation directly inside another is part of that one.
#[inline]
pub fn observe(kind: Kind, label: &str, space: &str, size: usize) -> Span {
    // The next operation that can fail reports a bad setting.
    if is_off() { Span::NONE } else { open(kind, label, space, size).unwrap_or(Span::NONE) }
}

/// Like [`observe`], and an error if `GRANUM_PROFILE` cannot be obeyed.
#[inline(always)]
pub(crate) fn begin(kind: Kind, label: &str, backend: &Backend, size: usize) -> Result<Span> {
    if is_off() { Ok(Span::NONE) } else { open(kind, label, backend.name(), size) }
}

pub(crate) fn begin_copy(to: &Allocation, from: &Allocation, bytes: usize) -> Result<Span> {
    if is_off() {
        return Ok(Span::NONE);
    }
    let [source, destination] = [from, to].map(|side| side.backend().name());
    let space = if source == destination { source.to_owned() } else { format!("{source} -> {destination}") };
    open(Kind::Copy, &format!("{} -> {}", from.label(), to.label()), &space, bytes)
}

#[cold]
fn open(kind: Kind, label: &str, space: &str, size: usize) -> Result<Span> {
    setting::obey()?;
    let subscribers = subscribers();
    // What a graph records has not run.
    if subscribers.is_empty() || (is_recording() && kind != Kind::Region) {
        return Ok(Span::NONE);
    }
    let push = |open: &mut Vec<Arc<Event>>| {
        let parent = open.last().cloned();
        let is_part = match kind {
            Kind::Region => open.len() >= MAX_DEPTH || open.iter().any(|it| it.kind == kind && *it.label == *label),
            Kind::Fence | Kind::Allocation => parent.as_ref().is_some_and(|parent| parent.kind == kind),
            _ => false,
        };
        (!is_part).then(|| {
            let (label, space, thread) = (label.into(), space.into(), std::thread::current());
            let event =
                Arc::new(Event { kind, label, space, size, parent, thread, subscribers, start: Instant::now() });
            open.push(Arc::clone(&event));
            event
        })
    };
    // A thread whose locals are being destroyed goes unobserved.
    let span = Span(OPEN.try_with(|open| push(&mut open.borrow_mut())).ok().flatten(), PhantomData);
    if let Some(event) = &span.0 {
        event.subscribers.iter().for_each(|subscriber| subscriber.begin(event));
    }
    Ok(span)
}

#[cold]
fn close(event: &Arc<Event>) {
    let at = Instant::now();
    let _ = OPEN.try_with(|open| open.borrow_mut().retain(|other| !Arc::ptr_eq(other, event)));
    event.subscribers.iter().rev().for_each(|subscriber| subscriber.end(event, at));
    if event.kind == Kind::Fence {
        timer::deliver_finished();
    }
}

pub(super) fn innermost() -> Option<Arc<Event>> {
    OPEN.try_with(|open| open.borrow().last().cloned()).ok().flatten()
}
