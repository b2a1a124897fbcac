//! A backend outside Granum's workspace, on the public API of `granum-core` alone.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use granum_core::backend::{Backend, Executor, Tasks};
use granum_core::{HostSpace, Space};

/// Runs each launch on threads that it starts for it.
#[derive(Clone)]
pub struct Threads(Backend);

impl Threads {
    /// A space with this many threads, the caller among them.
    pub fn new(count: usize) -> Self {
        Self(Backend::Host(Arc::new(Scoped(count.max(1)))))
    }
}

// SAFETY: the backend is a host one and never changes.
unsafe impl Space for Threads {
    const DEVICE: bool = false;

    fn backend(&self) -> &Backend {
        &self.0
    }
}

// SAFETY: as above.
unsafe impl HostSpace for Threads {}

struct Scoped(usize);

// SAFETY: the counter hands out each item once, and the scope ends after its threads.
unsafe impl Executor for Scoped {
    fn name(&self) -> &str {
        "threads"
    }

    fn threads(&self) -> usize {
        self.0
    }

    fn execute(&self, tasks: &Tasks<'_>) {
        let (next, share) = (AtomicUsize::new(0), tasks.count.div_ceil(4 * self.0));
        let work = || {
            while let Some(first) = Some(next.fetch_add(share, Relaxed)).filter(|&first| first < tasks.count) {
                (tasks.run)(first..tasks.count.min(first + share));
            }
        };
        std::thread::scope(|scope| {
            for _ in 1..self.0.min(tasks.count) {
                scope.spawn(work);
            }
            work();
        });
    }
}
