//! The work on one stream: launching, waiting, and collecting faults, results and printed lines.

use std::ffi::c_void;
use std::io::Write;
use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUresult};
use granum_core::backend::{AfterFault, Reduce};
use granum_core::ir::Site;
use granum_core::{Cause, Error, ErrorKind, Result};

use crate::geometry::Addresses;
use crate::gpu::{Checked, Kernel};
use crate::journal::{Journal, Nodes, Use, Work};
use crate::mailbox::{Mailbox, Pinned, Report, State};
use crate::memory::Block;
use crate::stream::{Event, Stream};

/// The journal is trimmed after this many launches, by waiting for those that are as many launches older. The driver's
/// own queue is shorter, so that wait is already over.
const CHECKPOINT: u64 = 4096;
/// The most lines that one launch can print.
const MAX_PRINTS: usize = 1 << 14;

pub(crate) struct Queue {
    stream: Arc<Stream>,
    pub(crate) journal: Journal,
    /// The number of the last launch.
    sequence: u64,
    checkpoint: Event,
    state: Block,
    tallies: Tallies,
    /// How many faults there have been.
    pub(crate) faults: u64,
    mailbox: Pinned<Mailbox>,
    prints: Option<Pinned<Report>>,
}

/// One launch, ready for the driver.
pub(crate) struct Submission<'a> {
    pub(crate) label: &'a str,
    pub(crate) kernel: Arc<Kernel>,
    /// Whether the kernel itself waits for the launch before it: see [`waits_by_itself`].
    pub(crate) early: bool,
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 2],
    /// The bytes of dynamic shared memory in a block.
    pub(crate) shared: usize,
    pub(crate) parameters: &'a mut [*mut c_void],
    pub(crate) after_fault: AfterFault,
}

/// Whether a kernel has the wait of `EarlierFlag` in `launch.cu`, for which it must be compiled for sm_90 or later. The
/// driver may start such a kernel early, which takes it less time than putting a barrier between two launches.
pub(crate) fn waits_by_itself(kernel: &Kernel) -> Result<bool> {
    let (mut architecture, attribute) = (0, sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_PTX_VERSION);
    // SAFETY: the function is never unloaded.
    unsafe { sys::cuFuncGetAttribute(&mut architecture, attribute, kernel.function) }.doing("describe a kernel")?;
    Ok(architecture >= 90 && kernel.source.as_ref().is_some_and(|source| source.schedule.early))
}

impl Submission<'_> {
    /// # Safety
    /// The parameters are those that the kernel takes.
    pub(crate) unsafe fn enqueue(&mut self, stream: &Stream) -> Result<()> {
        let Self { label, early, grid: [x, y, z], block: [width, height], shared, .. } = *self;
        let mut start_early = sys::CUlaunchAttribute {
            id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: sys::CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let configuration = sys::CUlaunchConfig {
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: width,
            blockDimY: height,
            blockDimZ: 1,
            sharedMemBytes: shared as u32,
            hStream: stream.handle,
            attrs: &mut start_early,
            numAttrs: early.into(),
        };
        // SAFETY: the caller vouches for the parameters.
        let status = unsafe {
            sys::cuLaunchKernelEx(
                &configuration,
                self.kernel.function,
                self.parameters.as_mut_ptr(),
                std::ptr::null_mut(),
            )
        };
        if status == CUresult::CUDA_SUCCESS { Ok(()) } else { status.doing(&format!("launch {label:?}")) }
    }
}

/// Where the blocks of a reduction count their arrivals and leave their results.
pub(crate) struct Tallies {
    pub(crate) tickets: Block,
    pub(crate) partials: Block,
}

impl Tallies {
    pub(crate) fn new(stream: &Arc<Stream>) -> Result<Self> {
        Ok(Self { tickets: Block::new(stream, "", 0, false)?, partials: Block::new(stream, "", 0, false)? })
    }

    /// Makes room for this many nodes. Each level of their tree has a 256th of those below.
    pub(crate) fn reserve(&mut self, stream: &Arc<Stream>, nodes: usize, reduce: &Reduce) -> Result<()> {
        let groups = nodes / 128 + 8;
        let partials = (nodes + groups) * reduce.layout.size().next_multiple_of(4).max(4);
        for (block, size) in [(&mut self.tickets, 4 * groups), (&mut self.partials, partials)] {
            if block.size < size {
                *block = Block::new(stream, "reduction scratch", size.next_power_of_two(), true)?;
            }
        }
        Ok(())
    }

    /// A reduction that lost threads has left its counters anywhere.
    pub(crate) fn clear(&self) -> Result<()> {
        if self.tickets.size > 0 { self.tickets.zero() } else { Ok(()) }
    }
}

impl Queue {
    pub(crate) fn new(stream: &Arc<Stream>) -> Result<Self> {
        let queue = Self {
            stream: Arc::clone(stream),
            journal: Journal::default(),
            sequence: 0,
            checkpoint: Event::new()?,
            state: Block::new(stream, "scratch", size_of::<State>(), false)?,
            tallies: Tallies::new(stream)?,
            faults: 0,
            mailbox: Pinned::new(1)?,
            prints: None,
        };
        queue.reset_state()?;
        Ok(queue)
    }

    /// Clears the fault flag and the count of printed lines, once the stream is idle.
    fn reset_state(&self) -> Result<()> {
        let (prints, capacity) =
            self.prints.as_ref().map_or((0, 0), |prints| (prints.as_ptr() as u64, MAX_PRINTS as u64));
        let state = [State { prints, capacity, mailbox: self.mailbox.as_ptr() as u64, ..State::default() }];
        // SAFETY: the block holds a `State`, and the wait keeps the source alive.
        unsafe { result::memcpy_htod_async(self.state.address, &state, self.stream.handle) }
            .doing("reset the stream")?;
        self.stream.wait()
    }

    /// The number that the next launch will have, and the addresses that it needs.
    pub(crate) fn next(&self, after_fault: AfterFault) -> (u64, Addresses) {
        let flag = if after_fault == AfterFault::Skip { offset_of!(State, failed) } else { offset_of!(State, never) };
        let (state, tickets, partials) =
            (self.state.address, self.tallies.tickets.address, self.tallies.partials.address);
        (
            self.sequence + 1,
            Addresses {
                state,
                skip: state + flag as u64,
                tickets,
                partials,
                mailbox: self.mailbox.as_ptr() as u64,
                large: 0,
            },
        )
    }

    /// Makes room for a reduction with this many nodes.
    pub(crate) fn reserve(&mut self, nodes: usize, reduce: &Reduce) -> Result<()> {
        self.tallies.reserve(&self.stream, nodes, reduce)
    }

    /// Queues a launch that the journal has admitted.
    ///
    /// # Safety
    /// The parameters are those that the kernel takes, with the values of `next`.
    pub(crate) unsafe fn submit(&mut self, mut submission: Submission<'_>, uses: &mut Vec<Use>) -> Result<()> {
        // SAFETY: the caller's duty is the same.
        self.stream.timed(|| unsafe { submission.enqueue(&self.stream) })?;
        self.record(submission.label, Work::Launch(submission.kernel), submission.after_fault, uses)
    }

    /// Notes that a graph has been queued, which the journal had admitted.
    pub(crate) fn replayed(&mut self, nodes: &Arc<Nodes>, uses: &mut Vec<Use>) -> Result<()> {
        self.record("", Work::Replay(Arc::clone(nodes)), AfterFault::Skip, uses)
    }

    fn record(&mut self, label: &str, work: Work, after_fault: AfterFault, uses: &mut Vec<Use>) -> Result<()> {
        self.sequence += 1;
        self.journal.record(self.sequence, label, work, after_fault, uses);
        if self.sequence.is_multiple_of(CHECKPOINT) {
            self.checkpoint.wait()?;
            if self.faulted() != 0 {
                self.settle()?;
            }
            self.journal.confirm(self.sequence - CHECKPOINT);
            self.checkpoint.record(&self.stream)?;
        }
        Ok(())
    }

    fn faulted(&self) -> u64 {
        // SAFETY: the mailbox is alive, and this field is only accessed atomically.
        unsafe { (*self.mailbox.as_ptr()).faulted.load(Acquire) }
    }

    /// Waits for the stream, and takes any fault into the journal without reporting it.
    pub(crate) fn settle(&mut self) -> Result<()> {
        let (waited, faulted) = (self.stream.wait(), self.faulted());
        if faulted == 0 {
            self.journal.confirm(self.sequence);
            return waited;
        }
        // SAFETY: the stream is idle or dead, so the report is complete and nothing else touches the mailbox.
        unsafe {
            self.journal.fail(faulted, &(*self.mailbox.as_ptr()).fault);
            (*self.mailbox.as_ptr()).faulted.store(0, Relaxed);
        }
        if let Err(lost) = waited {
            // The hardware trap was asked for, or something else killed the context too.
            let fault = self.journal.tell_anyone().err().map(|fault| format!("{fault}; then ")).unwrap_or_default();
            return Err(Error::new(ErrorKind::Backend, format_args!("{fault}{lost}")));
        }
        self.faults += 1;
        self.tallies.clear()?;
        self.reset_state()
    }

    /// Waits for the stream, and reports a fault that hit the calling thread.
    pub(crate) fn wait(&mut self) -> Result<()> {
        self.settle()?;
        self.journal.tell_thread()
    }

    /// Waits for the result of the last launch. Polling the mailbox takes half the time of waiting for the stream.
    ///
    /// # Safety
    /// The last launch is that reduction.
    pub(crate) unsafe fn receive(&mut self, reduce: &Reduce) -> Result<()> {
        // SAFETY: the mailbox is alive, and this field is only accessed atomically.
        let delivered =
            |queue: &Self| unsafe { (*queue.mailbox.as_ptr()).delivery.delivered.load(Acquire) } == queue.sequence;
        let mut polls = 0u32;
        while !delivered(self) && self.faulted() == 0 {
            polls = polls.wrapping_add(1);
            // A kernel can die, and some drivers hold a launch back until they are asked about it.
            if polls.is_multiple_of(1 << 14)
                // SAFETY: the stream is alive.
                && unsafe { sys::cuStreamQuery(self.stream.handle) } != CUresult::CUDA_ERROR_NOT_READY
            {
                break;
            }
            std::hint::spin_loop();
        }
        if delivered(self) && self.faulted() == 0 {
            self.journal.confirm(self.sequence);
        } else {
            self.settle()?;
        }
        self.journal.tell_thread()?;
        if !delivered(self) {
            return Err(Error::new(ErrorKind::Backend, "a reduction ended without a result; this is a bug in Granum"));
        }
        // SAFETY: the result is complete, and the caller has room for it.
        unsafe {
            reduce.result.copy_from_nonoverlapping(
                (&raw const (*self.mailbox.as_ptr()).delivery.result).cast(),
                reduce.layout.size(),
            )
        };
        Ok(())
    }

    /// Makes room for the lines of the next launch.
    pub(crate) fn prepare_prints(&mut self) -> Result<()> {
        if self.prints.is_none() {
            self.settle()?;
            self.prints = Some(Pinned::new(MAX_PRINTS)?);
            self.reset_state()?;
        }
        Ok(())
    }

    /// Waits for the last launch and prints its lines.
    ///
    /// # Safety
    /// The sites are that launch's, and `prepare_prints` came before it.
    pub(crate) unsafe fn print(&mut self, sites: &[Site]) -> Result<()> {
        let (mut printed, counter) = ([0usize], self.state.address + offset_of!(State, printed) as u64);
        // SAFETY: the counter lies in the state, and the wait keeps the destination alive.
        unsafe { result::memcpy_dtoh_async(&mut printed, counter, self.stream.handle) }.doing("read printed lines")?;
        self.stream.wait()?;
        let lines = self.prints.as_ref().expect("prepared before the launch").as_ptr();
        // SAFETY: the kernel has written this many reports.
        let lines = unsafe { std::slice::from_raw_parts(lines, printed[0].min(MAX_PRINTS)) }.to_vec();
        // Printing can panic, and the next launch would take lines that were left behind for those of its own sites.
        let cleared = self.settle().and_then(|()| self.reset_state());
        for Report { site, words } in &lines {
            // SAFETY: the words are that site's.
            if let Cause::Panic(text) = unsafe { sites[*site as usize].decode(words, |_| String::new()) } {
                print!("{text}");
            }
        }
        if printed[0] > MAX_PRINTS {
            eprintln!(
                "granum: {} more prints were dropped: a launch on a GPU keeps {MAX_PRINTS}",
                printed[0] - MAX_PRINTS
            );
        }
        cleared
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // The mailbox must outlive the kernels. If the driver is gone, so are they.
        if self.stream.gpu.enter().and_then(|()| self.settle()).is_ok() {
            while let Err(error) = self.journal.tell_anyone() {
                // `eprintln!` panics if stderr is closed, which would abort a thread that is unwinding or ending.
                let name = &self.stream.gpu.name;
                let _ = writeln!(
                    std::io::stderr(),
                    "granum: {name} was dropped with a fault that nobody had seen: {error}"
                );
            }
        }
    }
}
