//! The multi-core backend of Granum, on rayon's thread pools.

mod team;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use granum_core::backend::{Backend, Executor, Tasks};
use granum_core::{HostSpace, Space};

/// Runs kernels on the caller's rayon pool: the one that it is installed in, or else the global one, whose size
/// `RAYON_NUM_THREADS` sets. Launches that are too cheap to share run on the calling thread.
#[derive(Clone, Debug)]
pub struct Rayon(Backend);

impl Rayon {
    /// The rayon space.
    pub fn new() -> Self {
        Self(Backend::Host(Arc::new(Pool)))
    }
}

impl Default for Rayon {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: the backend is a host one and never changes.
unsafe impl Space for Rayon {
    const DEVICE: bool = false;

    #[inline]
    fn backend(&self) -> &Backend {
        &self.0
    }
}

// SAFETY: as above.
unsafe impl HostSpace for Rayon {}

/// The least work that repays sharing, before each thread's part, and that repays one more thread, in nanoseconds.
const WORK_TO_SHARE: f32 = 2000.0;
const WORK_PER_THREAD: f32 = 250.0;
/// The least work in a chunk that another thread may steal, in nanoseconds.
const WORK_PER_CHUNK: f32 = 5000.0;
const MAX_CHUNKS_PER_THREAD: usize = 32;
/// If a sixteenth of a launch that seemed cheap takes this long, the rest is shared out.
const SURPRISE: Duration = Duration::from_micros(2);

struct Pool;

// SAFETY: the items are run once each, here or by `team::run`, which waits for them.
unsafe impl Executor for Pool {
    fn name(&self) -> &str {
        "rayon"
    }

    fn threads(&self) -> usize {
        rayon::current_num_threads()
    }

    fn execute(&self, tasks: &Tasks<'_>) {
        let threads = self.threads();
        if threads == 1 {
            return (tasks.run)(0..tasks.count);
        }
        let (mut first, least) = (0, WORK_TO_SHARE + WORK_PER_THREAD * threads.min(16) as f32);
        if tasks.count == 1 || expected(tasks).is_some_and(|work| work < least || work < 3.0 * least && is_trial()) {
            // The cost may have changed with what the kernel captures, so a sample comes first.
            first = team::aligned(tasks.count.div_ceil(16), tasks.count / 16);
            let start = Instant::now();
            (tasks.run)(0..first);
            if first == tasks.count || start.elapsed() < SURPRISE {
                (tasks.run)(first..tasks.count);
                return record(tasks, 0..tasks.count, start.elapsed());
            }
            record(tasks, 0..first, start.elapsed());
        }
        let work = expected(tasks).unwrap_or(f32::MAX);
        // Rounding to a power of two keeps each thread on the same data while the measured cost wavers.
        let members = (1 << ((work / WORK_PER_THREAD) as usize).max(2).ilog2()).min(threads).min(tasks.count - first);
        let chunks = ((work / members as f32 / WORK_PER_CHUNK) as usize).clamp(1, MAX_CHUNKS_PER_THREAD);
        let chunks = (members * chunks).min(tasks.count - first);
        if let Some((sample, time)) = team::run(threads, members, chunks, first..tasks.count, tasks.run) {
            record(tasks, sample, time);
            // A share may fit in a cache that the whole does not, and seem too cheap to share. So the cost falls slowly.
            let floor = 0.99 * work.min(1.5 * least);
            if work < f32::MAX && expected(tasks).is_some_and(|work| work < floor) {
                tasks.cost.set(floor / tasks.iterations as f32);
            }
        }
    }
}

/// The time that one thread would take, in nanoseconds.
fn expected(tasks: &Tasks<'_>) -> Option<f32> {
    tasks.cost.get().map(|cost| cost * tasks.iterations as f32)
}

/// Whether a short launch should run on one thread for once. A tiny share overstates the cost, which would otherwise
/// keep a launch shared for ever.
fn is_trial() -> bool {
    /// A prime, so that each kernel of a repeated sequence gets its turn.
    const PERIOD: u8 = 251;
    thread_local! {
        static COUNT: Cell<u8> = const { Cell::new(0) };
    }
    COUNT.replace((COUNT.get() + 1) % PERIOD) == PERIOD - 1
}

fn record(tasks: &Tasks<'_>, items: Range<usize>, time: Duration) {
    let iterations = tasks.iterations as f32 * items.len() as f32 / tasks.count as f32;
    tasks.cost.set(time.as_secs_f32() * 1e9 / iterations);
}
