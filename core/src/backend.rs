//! The interface that backends implement.
//!
//! A backend is either an [`Executor`], which lends threads to the library's host loops, or a [`Device`], which has
//! its own memory and compiles the typed tree of [`crate::ir`].

use std::alloc::Layout as MemoryLayout;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub use crate::graph::refuse_while_recording;
pub use crate::lang::describe::Description;
pub use crate::lower::{Arguments, Capture, Lowering, ViewUse, Widths};
pub use crate::reach::OwnRow;
pub use crate::reduce::{LANES, LEAF};
pub use crate::scan::{Prefixes, RADIX};
pub use crate::team::TeamShape;
pub use crate::view::{Allocation, Column, CopyAxis, CopyPlan, SortPlan};
use crate::{Error, Layout, Result};

/// The most words that a fault or a printed message carries.
pub const MAX_REPORT_WORDS: usize = 32;

/// The alignment that kernels assume of the elements of this size in a device's views, beyond that of their type.
pub fn element_alignment(size: usize) -> usize {
    1 << (size | 16).trailing_zeros()
}

/// What a [`Space`](crate::Space) runs on.
#[derive(Clone)]
pub enum Backend {
    /// Threads that share the host's memory.
    Host(Arc<dyn Executor>),
    /// A device with its own memory.
    Device(Arc<dyn Device>),
}

impl std::fmt::Debug for Backend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

impl Backend {
    /// The backend's name, as `GRANUM_BACKEND` spells it.
    pub fn name(&self) -> &str {
        match self {
            Self::Host(executor) => executor.name(),
            Self::Device(device) => device.name(),
        }
    }

    pub(crate) fn max_scratch(&self) -> usize {
        match self {
            Self::Host(_) => crate::team::HOST_SCRATCH,
            Self::Device(device) => device.max_scratch(),
        }
    }

    /// Whether work on this backend can use the views of another.
    pub(crate) fn reaches(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Host(_), Self::Host(_)) => true,
            (Self::Device(a), Self::Device(b)) => Arc::ptr_eq(a, b) || a.reaches(&**b),
            _ => false,
        }
    }
}

/// The measured time of one iteration of a kernel, which an executor may keep between launches.
#[derive(Default)]
pub struct Cost(AtomicU32);

impl Cost {
    /// A cost that is not known yet.
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Nanoseconds per iteration, if known.
    #[inline]
    pub fn get(&self) -> Option<f32> {
        Some(f32::from_bits(self.0.load(Relaxed))).filter(|&nanoseconds| nanoseconds > 0.0)
    }

    /// Records nanoseconds per iteration.
    #[inline]
    pub fn set(&self, nanoseconds: f32) {
        self.0.store(nanoseconds.max(f32::MIN_POSITIVE).to_bits(), Relaxed);
    }
}

/// Work for an [`Executor`]: independent items numbered from 0.
///
/// An executor may lend `run` to other threads, which unwinding would leave with a dead closure. So safe code cannot
/// make tasks:
///
/// ```compile_fail,E0639
/// use granum_core::backend::{Cost, Tasks};
/// Tasks { count: 2, iterations: 2, cost: &Cost::new(), run: &|_| panic!() };
/// ```
#[non_exhaustive]
pub struct Tasks<'a> {
    /// The number of items, at least one.
    pub count: usize,
    /// The number of kernel iterations in all items together.
    pub iterations: usize,
    /// The kernel's cost.
    pub cost: &'a Cost,
    /// Runs a range of items. It never unwinds.
    pub run: &'a (dyn Fn(Range<usize>) + Sync),
}

impl<'a> Tasks<'a> {
    /// Tasks with these fields.
    ///
    /// # Safety
    /// `count` is at least one, and `run` never unwinds.
    pub unsafe fn new(count: usize, iterations: usize, cost: &'a Cost, run: &'a (dyn Fn(Range<usize>) + Sync)) -> Self {
        Self { count, iterations, cost, run }
    }
}

/// Threads for the host loops. The provided methods make a single-threaded executor.
///
/// # Safety
/// `execute` runs every item exactly once, and returns only when all have finished.
pub unsafe trait Executor: Send + Sync {
    /// The backend's name.
    fn name(&self) -> &str;

    /// How many threads a launch from the calling thread can use.
    fn threads(&self) -> usize {
        1
    }

    /// Runs all items.
    fn execute(&self, tasks: &Tasks<'_>) {
        (tasks.run)(0..tasks.count);
    }

    /// The device that allocates this backend's views, for [`Pinned`](crate::Pinned).
    #[doc(hidden)]
    fn pinned_for(&self) -> Option<&dyn Device> {
        None
    }
}

/// A block of device memory, which is freed when it is dropped, after the work that is queued on it.
pub trait Memory: Any + Send + Sync {
    /// The address of its first byte, where the memory lives.
    fn address(&self) -> *mut u8;
}

/// What queued work does while the fault of an earlier launch is unreported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterFault {
    /// It is skipped; a call that waits reports the fault.
    Skip,
    /// It runs and leaves the fault unreported, because it initialises memory or cannot return an error.
    Run,
}

/// One launch on a device.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The label for errors and profiles.
    pub label: &'a str,
    /// The first index.
    pub start: &'a [usize],
    /// The end of each axis. The box is not empty.
    pub end: &'a [usize],
    /// Whether the kernel takes the axes of its index in reverse order, which suits column-major views.
    pub reversed: bool,
    /// Whether neighbours along the first axis are the nearest in memory, in a launch that must keep its order.
    pub column_major: bool,
    /// The kernel: a function of its captures by reference, an index, and its outputs by reference.
    pub body: Description,
    /// The kernel's captures, its outputs, the reducer of a reduction, and the view that results go to.
    pub captures: &'a [Capture<'a>],
    /// Some views of which each iteration keeps to a row, alike in all launches of a kernel. A device may ignore them.
    pub rows: &'a [OwnRow],
    /// Whether every access at an index plus a constant is known to be in range.
    pub proved: bool,
    /// Whether multiplications and additions may be contracted.
    pub fused: bool,
    /// What to do after an earlier fault.
    pub after_fault: AfterFault,
    /// How to combine the kernel's results, if they are wanted.
    pub reduction: Option<Reduce>,
    /// What each iteration gets, if the range is a [`League`](crate::League). Such a launch is not a reduction.
    pub team: Option<Team>,
}

/// The teams of a [`Launch`]. A device may give them any [`Widths`], since no result depends on those.
#[derive(Clone, Copy)]
pub struct Team {
    /// The sizes that the user asked for.
    pub shape: TeamShape,
    /// The bytes of fast scratch for each team: a multiple of 16, and at most [`Device::max_scratch`].
    pub scratch: usize,
    /// The bytes of large scratch for each team, also a multiple of 16.
    pub large_scratch: usize,
    /// If the kernel's results are wanted, the device address of an array for them, in row-major order.
    pub results: Option<*mut u8>,
}

/// The reducer of a [`Launch`]. Each function takes the reducer by reference first.
///
/// The order of combination is fixed. Iterations are numbered in row-major order and grouped into leaves of [`LEAF`].
/// In a leaf, lane `l` of [`LANES`] starts from the identity and takes in iterations `l`, `l + LANES` and so on. Then
/// for `w` = 16, 8, 4, 2, 1, lane `l < w` takes in lane `l + w`. Leaves are combined as a binary tree of neighbours,
/// in which a node without a right neighbour moves up unchanged.
#[derive(Clone, Copy)]
pub struct Reduce {
    /// Gives the partial result of no iterations.
    pub identity: Description,
    /// Makes a partial result from a kernel's result and its iteration number.
    pub lift: Description,
    /// Combines two partial results.
    pub combine: Description,
    /// Whether the result depends on the order of combination.
    pub ordered: bool,
    /// Whether `lift` uses the iteration number.
    pub numbered: bool,
    /// Where the final partial result goes: on the host before `launch` returns, or if `stays` on the device.
    pub result: *mut u8,
    /// Whether the result stays on the device, so that the launch is only queued.
    pub stays: bool,
    /// The size and alignment of a partial result, which is plain data of at most 1 KiB.
    pub layout: MemoryLayout,
    /// What makes the launch a scan or a compaction.
    pub prefixes: Option<Prefixes>,
}

/// Shows each launch of a graph, in order, to the function that it is given.
pub type Launches<'a> = &'a dyn Fn(&dyn Fn(&Launch<'_>) -> Result<()>) -> Result<()>;

/// A device's own form of a graph.
pub trait Replay: Send {
    /// Queues the launches, as [`Device::launch`] would.
    ///
    /// # Safety
    /// Their views are borrowed as they would be for that.
    unsafe fn replay(&mut self) -> Result<()>;
}

/// A device with its own memory, which runs its work in the order of the calls.
///
/// # Safety
/// Launches do what their tree says, and memory is valid, aligned and exclusive until it is dropped.
pub unsafe trait Device: Any + Send + Sync {
    /// The backend's name.
    fn name(&self) -> &str;

    /// The layout that suits kernels with one row per iteration.
    fn preferred_layout(&self) -> Layout;

    /// The most bytes of fast scratch for a team, a multiple of 16.
    fn max_scratch(&self) -> usize;

    /// Allocates memory, which may be empty, for the view with this label. It is aligned to at least 16 bytes.
    fn allocate(self: Arc<Self>, label: &str, layout: MemoryLayout, zeroed: bool) -> Result<Box<dyn Memory>>;

    /// Allocates host memory, valid and aligned like any other, that this device copies faster: see
    /// [`Pinned`](crate::Pinned). The default is ordinary memory.
    fn allocate_pinned(&self, label: &str, layout: MemoryLayout, zeroed: bool) -> Result<Box<dyn Memory>> {
        crate::view::allocate_on_host(label, layout, zeroed)
    }

    /// Stands for `len` bytes that another library owns: see [`ForeignView`](crate::ForeignView). Dropping the result
    /// waits for the work that is queued on them, and frees nothing. The default refuses.
    ///
    /// # Safety
    /// The bytes stay valid until the result is dropped.
    unsafe fn adopt(self: Arc<Self>, label: &str, _start: *mut u8, _len: usize) -> Result<Box<dyn Memory>> {
        let message = format!("cannot create view {label:?}: {} takes no foreign memory", self.name());
        Err(Error::new(crate::ErrorKind::Unavailable, message))
    }

    /// Whether launches and [`copy`](Self::copy) accept the views of another device, such as a second queue on the
    /// same hardware. If not, `deep_copy` goes through the host.
    fn reaches(&self, _other: &dyn Device) -> bool {
        false
    }

    /// Copies bytes from the host, and returns when `from` is free to change.
    ///
    /// # Safety
    /// `to` has `len` bytes within `allocation`, which is this device's, and `from` has `len` readable bytes.
    unsafe fn upload(
        &self,
        allocation: &Allocation,
        to: *mut u8,
        from: *const u8,
        len: usize,
        after_fault: AfterFault,
    ) -> Result<()>;

    /// Waits for earlier work, reports its fault if any, and copies bytes to the host.
    ///
    /// # Safety
    /// `from` has `len` bytes within `allocation`, which is this device's, and `to` has `len` writable bytes.
    unsafe fn download(&self, allocation: &Allocation, from: *const u8, to: *mut u8, len: usize) -> Result<()>;

    /// Queues a launch; a reduction to the host also waits for its result. A view in memory that this device cannot reach is
    /// refused with [`foreign_view`].
    ///
    /// # Safety
    /// The launch is one that the library built.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()>;

    /// Waits for all queued work, and reports a fault that concerns the calling thread.
    fn fence(&self) -> Result<()>;

    /// Readies one of this device's allocations for code that reads it, or if `written` writes it, behind the
    /// library's back: waits for the work on it, and reports a fault that concerns it or the calling thread.
    fn expose(&self, _allocation: &Allocation, _written: bool) -> Result<()> {
        self.fence()
    }

    /// Turns the launches of a graph into a form that is cheaper to queue. With `None`, a replay launches them in turn.
    ///
    /// # Safety
    /// The launches are ones that the library built, none waits for a result, and their views outlive the result.
    unsafe fn prepare(self: Arc<Self>, _launches: Launches<'_>) -> Result<Option<Box<dyn Replay>>> {
        Ok(None)
    }

    /// Queues a copy into a view of this device. If the source is that of another, which this one
    /// [`reaches`](Self::reaches), the copy is complete on return.
    ///
    /// # Safety
    /// The plan is one that the library built.
    unsafe fn copy(&self, plan: &CopyPlan<'_>) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        unsafe { plan.run_as_kernel(&|launch| self.launch(launch)) }
    }

    /// Queues a sort as it would a launch, and gives `true`. The default gives `false`, and the caller then sorts with
    /// portable kernels.
    ///
    /// # Safety
    /// The plan is as [`SortPlan::new`] made it for this device.
    unsafe fn sort(&self, _plan: &SortPlan<'_>) -> Result<bool> {
        Ok(false)
    }
}

/// The error for a kernel that uses a view whose memory its space cannot reach.
#[cold]
pub fn foreign_view(kernel: &str, space: &str, view: &Allocation) -> Error {
    let (label, home) = (view.label(), view.backend().name());
    crate::error::invalid!(
        "cannot launch {kernel:?} on {space}: view {label:?} lives on {home}; `deep_copy` it to this space"
    )
}
