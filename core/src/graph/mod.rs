//! Graphs: launches and copies that are recorded once and run many times.

mod lend;
mod recording;
mod step;

use std::sync::Arc;

pub use lend::Lend;
pub use recording::refuse_while_recording;
pub(crate) use recording::{Recording, is_recording, unrecorded};
pub(crate) use step::{Receiver, Step};

use crate::Result;
use crate::backend::{Allocation, Backend, Replay};
use crate::error::invalid;
use crate::profile::{self, Kind};

/// A sequence of launches and copies that [`Space::record`](crate::Space::record) has recorded.
///
/// It holds the values that the kernels captured, and keeps the memory of their views alive.
pub struct Graph {
    label: String,
    backend: Backend,
    /// The device's own form of the steps, if it has one.
    prepared: Option<Box<dyn Replay>>,
    steps: Vec<Box<dyn Step>>,
    held: Vec<Held>,
}

/// An allocation that a graph uses.
struct Held {
    allocation: Arc<Allocation>,
    written: bool,
}

impl Graph {
    pub(crate) fn record(backend: &Backend, label: &str, work: impl FnOnce() -> Result<()>) -> Result<Self> {
        let Recording { label, steps, held, .. } = Recording::of(backend, label, work)?;
        let prepared = match backend {
            Backend::Device(device) if !steps.is_empty() => {
                // SAFETY: the library builds the launches, and the graph keeps their views alive for the result.
                unsafe {
                    Arc::clone(device).prepare(&|receive| steps.iter().try_for_each(|step| step.run(Some(receive))))?
                }
            }
            _ => None,
        };
        Ok(Self { label, backend: backend.clone(), prepared, steps, held })
    }

    /// Runs the steps in order. A device only queues them, and reports a fault at the next call that waits.
    ///
    /// `views` lends the graph each view that it uses, whole, and by `&mut` if it writes it: `(&mut x, &b)`. So nothing
    /// else can be using them. A view whose owner has been dropped belongs to the graph, and needs no lending.
    pub fn replay(&mut self, views: impl Lend) -> Result<()> {
        refuse_while_recording(|| format!("replay graph {:?}", self.label))?;
        for Held { allocation, written } in &mut self.held {
            if !views.lends(allocation, *written) && Arc::strong_count(allocation) > 1 {
                let (graph, view) = (&self.label, allocation.label());
                let (verb, how) = if *written { ("writes", "&mut") } else { ("reads", "&") };
                return Err(invalid!(
                    "cannot replay graph {graph:?}: it {verb} view {view:?}, which may be in use elsewhere; pass \
                     the whole view to `replay` by `{how}`"
                ));
            }
        }
        let _span = profile::begin(Kind::Replay, &self.label, &self.backend, self.steps.len())?;
        // What a thread did with a view before it dropped the owner happens before the steps.
        std::sync::atomic::fence(std::sync::atomic::Ordering::Acquire);
        // SAFETY: each view is borrowed as the steps use it, or nobody else can reach it.
        unsafe {
            match &mut self.prepared {
                Some(prepared) => prepared.replay(),
                None => self.steps.iter().try_for_each(|step| step.run(None)),
            }
        }
    }
}

impl std::fmt::Debug for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Graph").field("label", &self.label).field("steps", &self.steps.len()).finish_non_exhaustive()
    }
}
