//! Recorded launches as a CUDA graph, which the driver queues in one call.

use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::sys;
use granum_core::Result;
use granum_core::backend::{AfterFault, Arguments, Launch, Launches, Replay};

use crate::geometry::{Addresses, Geometry};
use crate::gpu::{Census, Checked, Kernel, census};
use crate::instance::Instance;
use crate::journal::{Nodes, Use};
use crate::memory::Block;
use crate::queue::{Submission, Tallies, waits_by_itself};
use crate::stream::Stream;

/// The first driver whose graphs can start a kernel early.
const EARLY_DRIVER: (i32, i32) = (12, 3);

pub(crate) struct Graph {
    executable: sys::CUgraphExec,
    home: Arc<Instance>,
    nodes: Arc<Nodes>,
    uses: Vec<Use>,
    /// Each reduction has its own, which stay where they are.
    tallies: Vec<Tallies>,
    _large_scratch: Vec<Block>,
    /// The stream's count of faults when the tallies were last cleared.
    faults: u64,
}

// SAFETY: a graph may be used from any thread, by one at a time.
unsafe impl Send for Graph {}

/// A launch with all that it needs.
struct Node {
    label: String,
    kernel: Arc<Kernel>,
    geometry: Geometry,
    words: Vec<u64>,
    arguments: Arguments,
}

#[derive(Default)]
struct Parts {
    nodes: Vec<Node>,
    uses: Vec<Use>,
    tallies: Vec<Tallies>,
    large_scratch: Vec<Block>,
    /// Whether a launch prints, or uses the views of another instance: the host must then wait for it.
    waits: bool,
}

impl Parts {
    fn add(&mut self, home: &Instance, first: u64, launch: &Launch<'_>) -> Result<()> {
        let (kernel, uses, is_alone) = home.resolve(launch)?;
        let source = kernel.source.as_ref().expect("a generated kernel has its source");
        let (geometry, (_, mut addresses)) =
            (source.schedule.geometry(launch), home.queue(|queue| Ok(queue.next(AfterFault::Skip)))?);
        self.waits |= source.prints || !is_alone;
        for used in uses {
            match self.uses.iter_mut().find(|known| known.id == used.id) {
                Some(known) => known.written |= used.written,
                None => self.uses.push(used),
            }
        }
        if let Some(reduce) = &launch.reduction {
            let mut tallies = Tallies::new(home.stream())?;
            tallies.reserve(home.stream(), geometry.nodes, reduce)?;
            addresses = Addresses { tickets: tallies.tickets.address, partials: tallies.partials.address, ..addresses };
            self.tallies.push(tallies);
        }
        let large = Block::new(home.stream(), "large scratch", geometry.large, false)?;
        let (mut words, mut arguments) = (Vec::new(), Arguments::default());
        geometry.describe(
            &mut words,
            launch,
            first + self.nodes.len() as u64,
            Addresses { large: large.address, ..addresses },
        );
        arguments.pack(launch.captures, &mut |_| {});
        self.large_scratch.push(large);
        self.nodes.push(Node { label: launch.label.to_owned(), kernel, geometry, words, arguments });
        Ok(())
    }
}

impl Graph {
    /// The graph of these launches, unless the host must take part in them.
    pub(crate) fn new(home: Arc<Instance>, launches: Launches<'_>) -> Result<Option<Self>> {
        let (parts, first) = (RefCell::new(Parts::default()), Nodes::reserve());
        launches(&|launch| parts.borrow_mut().add(&home, first, launch))?;
        let Parts { mut nodes, uses, tallies, large_scratch, waits } = parts.into_inner();
        if waits {
            return Ok(None);
        }
        let executable = capture(&*Stream::new(Arc::clone(&home.stream().gpu))?, &mut nodes)?;
        let nodes =
            Arc::new(Nodes { first, launches: nodes.into_iter().map(|node| (node.label, node.kernel)).collect() });
        Ok(Some(Self { executable, home, nodes, uses, tallies, _large_scratch: large_scratch, faults: 0 }))
    }
}

/// Has the driver record launches on a stream that nothing else uses.
fn capture(stream: &Stream, nodes: &mut [Node]) -> Result<sys::CUgraphExec> {
    let may_be_early = matches!(census(), &Census::Some(_, driver) if driver >= EARLY_DRIVER);
    let enqueue = |Node { label, kernel, geometry, words, arguments }: &mut Node| {
        let mut parameters = vec![words.as_mut_ptr().cast::<c_void>()];
        parameters.extend(arguments.addresses().map(|address| address.cast_mut().cast::<c_void>()));
        let (early, kernel) = (may_be_early && waits_by_itself(kernel)?, Arc::clone(kernel));
        let (&mut Geometry { grid, block, shared, .. }, parameters) = (geometry, &mut parameters[..]);
        // SAFETY: the kernel was generated for these arguments.
        unsafe {
            Submission { label, kernel, early, grid, block, shared, parameters, after_fault: AfterFault::Skip }
                .enqueue(stream)
        }
    };
    let (mut graph, mut executable) = (std::ptr::null_mut(), std::ptr::null_mut());
    // SAFETY: the stream is alive, and each handle is used only once it was made.
    unsafe {
        sys::cuStreamBeginCapture_v2(stream.handle, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
            .doing("record a graph")?;
        let enqueued = nodes.iter_mut().try_for_each(enqueue);
        let ended = sys::cuStreamEndCapture(stream.handle, &mut graph).doing("record a graph");
        let made = enqueued
            .and(ended)
            .and_then(|()| sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).doing("prepare a graph"));
        if !graph.is_null() {
            let _ = sys::cuGraphDestroy(graph);
        }
        made.map(|()| executable)
    }
}

impl Replay for Graph {
    unsafe fn replay(&mut self) -> Result<()> {
        self.home.queue(|queue| {
            queue.journal.admit(&self.uses, AfterFault::Skip)?;
            if std::mem::replace(&mut self.faults, queue.faults) != queue.faults {
                self.tallies.iter().try_for_each(Tallies::clear)?;
            }
            let stream = self.home.stream();
            // SAFETY: both handles are alive, and the caller vouches for the views.
            stream.timed(|| unsafe { sys::cuGraphLaunch(self.executable, stream.handle) }).doing("replay a graph")?;
            queue.replayed(&self.nodes, &mut self.uses.clone())
        })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        if self.home.stream().gpu.enter().is_ok() {
            // SAFETY: the graph is ours, and the driver lets its queued replays finish.
            let _ = unsafe { sys::cuGraphExecDestroy(self.executable) };
        }
    }
}
