//! What subscribers are told of.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::thread::Thread;
use std::time::Instant;

use super::Subscriber;

/// The class of an [`Event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A [`region`](super::region).
    Region,
    /// A launch without a result.
    Kernel,
    /// A launch whose values are combined.
    Reduction,
    /// A scan or a compaction.
    Scan,
    /// A sort.
    Sort,
    /// The replay of a graph, with all its steps.
    Replay,
    /// A copy between views, or between a view and host memory.
    Copy,
    /// A wait for all work on a space: the program's own, or one that a backend needs. It has no label.
    Fence,
    /// The memory of a view, or a device's scratch.
    Allocation,
}

impl Kind {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Region => "region",
            Self::Kernel => "kernel",
            Self::Reduction => "reduction",
            Self::Scan => "scan",
            Self::Sort => "sort",
            Self::Replay => "replay",
            Self::Copy => "copy",
            Self::Fence => "fence",
            Self::Allocation => "allocation",
        }
    }

    /// What [`Event::size`] counts, if anything.
    pub fn unit(self) -> Option<&'static str> {
        match self {
            Self::Region | Self::Fence => None,
            Self::Kernel | Self::Reduction | Self::Scan => Some("iterations"),
            Self::Sort => Some("keys"),
            Self::Replay => Some("steps"),
            Self::Copy | Self::Allocation => Some("bytes"),
        }
    }
}

/// A region or an operation.
pub struct Event {
    /// Its class.
    pub kind: Kind,
    /// The name of a region, or the label of a launch, graph or view. A copy has `source -> destination`.
    pub label: Arc<str>,
    /// The name of its space, which is empty for a region. A copy between two has `source -> destination`.
    pub space: Arc<str>,
    /// Its amount of work, in the [`unit`](Kind::unit) of its kind.
    pub size: usize,
    /// The innermost region or operation that was open on the thread.
    pub parent: Option<Arc<Event>>,
    /// The thread that made the call.
    pub thread: Thread,
    /// When the call began.
    pub start: Instant,
    /// Those who saw it begin, and so see it end.
    pub(super) subscribers: Vec<Arc<dyn Subscriber>>,
}

impl Event {
    /// The innermost region around it.
    pub fn region(&self) -> Option<&Event> {
        std::iter::successors(self.parent.as_deref(), |event| event.parent.as_deref())
            .find(|event| event.kind == Kind::Region)
    }

    /// What a timeline calls it.
    pub(super) fn title(&self) -> &str {
        if self.label.is_empty() { self.kind.name() } else { &self.label }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?} of size {} on {:?}", self.kind.name(), self.label, self.size, self.space)
    }
}

/// Shows a label on one line, with its control characters escaped.
pub(super) struct Printable<'a>(pub(super) &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .chars()
            .try_for_each(|c| if c.is_control() { write!(f, "{}", c.escape_debug()) } else { f.write_char(c) })
    }
}
