//! One stream on a GPU, as a [`Device`].

use std::alloc::Layout as MemoryLayout;
use std::any::Any;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use granum_core::backend::{
    AfterFault, Allocation, Arguments, CopyPlan, Device, Launch, Launches, Memory, Replay, SortPlan, ViewUse,
    foreign_view,
};
use granum_core::{Layout, Result};
use rustc_hash::FxHashMap;

use crate::foreign::ForeignMemory;
use crate::geometry::{Addresses, Class};
use crate::gpu::{Gpu, Kernel};
use crate::graph::Graph;
use crate::journal::{Ledger, Use};
use crate::memory::{Block, PinnedMemory, ViewMemory, padded};
use crate::queue::{Queue, Submission, waits_by_itself};
use crate::source::Source;
use crate::stream::Stream;
use crate::transfer::{Direction, Transfer};
use crate::transpose::{self, Transposition};

pub(crate) struct Instance {
    stream: Arc<Stream>,
    locked: Mutex<Locked>,
}

/// The queue, and buffers that spare a launch from allocating.
struct Locked {
    queue: Queue,
    /// Each kernel, and whether it may start early.
    kernels: FxHashMap<Box<[usize]>, (Arc<Kernel>, bool)>,
    key: Vec<usize>,
    arguments: Arguments,
    uses: Vec<Use>,
    words: Vec<u64>,
    parameters: Vec<*mut c_void>,
}

// SAFETY: the parameters are only addresses, which are set anew for each launch.
unsafe impl Send for Locked {}

pub(crate) fn memory(allocation: &Allocation) -> &ViewMemory {
    ViewMemory::of(allocation).expect("the library passes this device's own memory")
}

pub(crate) fn use_of(allocation: &Allocation, memory: &ViewMemory, written: bool) -> Use {
    Use { id: allocation.id(), ledger: Arc::clone(&memory.ledger), written }
}

impl Instance {
    pub(crate) fn new(gpu: Arc<Gpu>) -> Result<Self> {
        let stream = Stream::new(gpu)?;
        let (kernels, key, arguments, uses, words, parameters) = Default::default();
        let locked =
            Mutex::new(Locked { queue: Queue::new(&stream)?, kernels, key, arguments, uses, words, parameters });
        Ok(Self { stream, locked })
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        &self.stream.gpu
    }

    pub(crate) fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    /// Does `work` with the queue to itself.
    pub(crate) fn queue<T>(&self, work: impl FnOnce(&mut Queue) -> Result<T>) -> Result<T> {
        work(&mut self.lock()?.queue)
    }

    /// The kernel and the views of a launch, and whether those are all this instance's.
    pub(crate) fn resolve(&self, launch: &Launch<'_>) -> Result<(Arc<Kernel>, Vec<Use>, bool)> {
        let mut locked = self.lock()?;
        let is_alone = self.pack(&mut locked, launch)?.is_empty();
        let (key, uses) = (locked.key.clone(), std::mem::take(&mut locked.uses));
        drop(locked);
        Ok((self.compile(&key, launch)?, uses, is_alone))
    }

    fn lock(&self) -> Result<MutexGuard<'_, Locked>> {
        self.stream.gpu.enter()?;
        Ok(self.locked.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Packs a launch's arguments, views and key. Returns the other instances whose views it uses.
    fn pack<'a>(&self, locked: &mut Locked, launch: &Launch<'a>) -> Result<Vec<&'a Instance>> {
        let Locked { key, arguments, uses, .. } = locked;
        let (mut others, mut foreign) = (Vec::new(), None);
        uses.clear();
        arguments.pack(launch.captures, &mut |ViewUse { allocation, written }| match ViewMemory::of(allocation) {
            Some(memory) if Arc::ptr_eq(&memory.home.stream.gpu, &self.stream.gpu) => {
                others.extend(Some(&*memory.home).filter(|home| !std::ptr::eq(*home, self)));
                uses.push(use_of(allocation, memory, written));
            }
            _ => foreign = Some(allocation),
        });
        key.clear();
        key.extend([
            launch.body as usize,
            Class::of(launch).key() * 8
                + usize::from(launch.reversed) * 4
                + usize::from(launch.proved) * 2
                + usize::from(launch.fused),
        ]);
        key.extend(launch.reduction.iter().flat_map(|reduce| {
            [reduce.identity as usize, reduce.lift as usize, reduce.combine as usize, reduce.ordered.into()]
        }));
        key.extend(arguments.unit_axes().iter().map(|&axis| usize::from(axis)));
        foreign.map_or(Ok(others), |view| Err(foreign_view(launch.label, self.name(), view)))
    }

    /// Compiles without holding the lock, so that other threads can go on launching.
    #[cold]
    fn compile(&self, key: &[usize], launch: &Launch<'_>) -> Result<Arc<Kernel>> {
        self.stream.gpu.kernel(key, |compiler| {
            let mut arguments = Arguments::default();
            arguments.pack(launch.captures, &mut |_| {});
            let source = Source::new(launch, &arguments)?;
            Ok((source.name.clone(), compiler.kernel(&source)?, Some(source)))
        })
    }

    /// Waits for earlier work, and reports a fault that concerns the calling thread or an allocation.
    fn wait_for(&self, allocation: &Allocation) -> Result<()> {
        self.lock()?.queue.wait()?;
        memory(allocation).ledger.check()
    }
}

// SAFETY: kernels are compiled from their trees, and memory is freed in stream order.
unsafe impl Device for Instance {
    fn name(&self) -> &str {
        &self.stream.gpu.name
    }

    fn preferred_layout(&self) -> Layout {
        Layout::ColumnMajor
    }

    fn max_scratch(&self) -> usize {
        self.stream.gpu.max_scratch
    }

    fn allocate(self: Arc<Self>, label: &str, layout: MemoryLayout, zeroed: bool) -> Result<Box<dyn Memory>> {
        let block = Block::new(&self.stream, label, padded(layout), zeroed)?;
        Ok(Box::new(ViewMemory { block, align: layout.align(), ledger: Ledger::new(label), home: self }))
    }

    fn allocate_pinned(&self, label: &str, layout: MemoryLayout, zeroed: bool) -> Result<Box<dyn Memory>> {
        Ok(Box::new(PinnedMemory::new(&self.stream.gpu, label, layout, zeroed)?))
    }

    unsafe fn adopt(self: Arc<Self>, label: &str, start: *mut u8, len: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(ForeignMemory::new(self, label, start.addr(), len)?))
    }

    fn reaches(&self, other: &dyn Device) -> bool {
        (other as &dyn Any).downcast_ref::<Self>().is_some_and(|other| Arc::ptr_eq(&other.stream.gpu, &self.stream.gpu))
    }

    unsafe fn upload(
        &self,
        allocation: &Allocation,
        to: *mut u8,
        from: *const u8,
        len: usize,
        after_fault: AfterFault,
    ) -> Result<()> {
        if after_fault == AfterFault::Skip {
            self.expose(allocation, true)?;
        }
        let (stream, host, device) = (&*self.stream, from.cast_mut(), to.addr() as u64);
        // SAFETY: the caller vouches for both ranges.
        unsafe { Transfer { stream, direction: Direction::Upload, host, device, len }.run() }
    }

    unsafe fn download(&self, allocation: &Allocation, from: *const u8, to: *mut u8, len: usize) -> Result<()> {
        self.wait_for(allocation)?;
        let (stream, device) = (&*self.stream, from.addr() as u64);
        // SAFETY: the caller vouches for both ranges.
        unsafe { Transfer { stream, direction: Direction::Download, host: to, device, len }.run() }
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let mut locked = self.lock()?;
        let others = self.pack(&mut locked, launch)?;
        let (kernel, early) = match locked.kernels.get(&locked.key[..]) {
            Some(known) if others.is_empty() => known.clone(),
            _ => {
                let key = Box::<[usize]>::from(&locked.key[..]);
                drop(locked);
                let kernel = self.compile(&key, launch)?;
                // A view of another stream is used only while that stream has nothing queued for it.
                others.iter().try_for_each(|other| other.lock()?.queue.settle())?;
                locked = self.lock()?;
                let early = waits_by_itself(&kernel)?;
                locked.kernels.insert(key, (Arc::clone(&kernel), early));
                self.pack(&mut locked, launch)?;
                (kernel, early)
            }
        };
        let Locked { queue, arguments, uses, words, parameters, .. } = &mut *locked;
        let source = kernel.source.as_ref().expect("a generated kernel has its source");
        let (geometry, sites) = (source.schedule.geometry(launch), source.prints.then(|| source.sites.clone()));
        if sites.is_some() {
            queue.prepare_prints()?;
        }
        // It is freed after the launch, in stream order.
        let large = (geometry.large > 0)
            .then(|| Block::new(&self.stream, "large scratch", geometry.large, launch.reduction.is_some()))
            .transpose()?;
        queue.journal.admit(uses, launch.after_fault)?;
        if let Some(reduce) = launch.reduction.as_ref().filter(|reduce| reduce.prefixes.is_none()) {
            queue.reserve(geometry.nodes, reduce)?;
        }
        let (sequence, addresses) = queue.next(launch.after_fault);
        geometry.describe(
            words,
            launch,
            sequence,
            Addresses { large: large.as_ref().map_or(0, |block| block.address), ..addresses },
        );
        parameters.clear();
        parameters.push(words.as_mut_ptr().cast());
        parameters.extend(arguments.addresses().map(|address| address.cast_mut().cast::<c_void>()));
        let (label, after_fault) = (launch.label, launch.after_fault);
        // SAFETY: the kernel was generated for arguments of these types, and for this reduction.
        unsafe {
            queue.submit(
                Submission {
                    label,
                    kernel,
                    early,
                    grid: geometry.grid,
                    block: geometry.block,
                    shared: geometry.shared,
                    parameters,
                    after_fault,
                },
                uses,
            )?;
            if let Some(sites) = sites {
                queue.print(&sites)?;
            }
            match launch.reduction.as_ref().filter(|reduce| !reduce.stays) {
                Some(reduce) if others.is_empty() => queue.receive(reduce),
                Some(reduce) => queue.receive(reduce).and(queue.settle()),
                None if others.is_empty() => Ok(()),
                None => queue.wait(),
            }
        }
    }

    unsafe fn prepare(self: Arc<Self>, launches: Launches<'_>) -> Result<Option<Box<dyn Replay>>> {
        Ok(Graph::new(self, launches)?.map(|graph| Box::new(graph) as _))
    }

    fn expose(&self, allocation: &Allocation, written: bool) -> Result<()> {
        self.wait_for(allocation)?;
        self.lock()?.queue.journal.admit(&[use_of(allocation, memory(allocation), written)], AfterFault::Skip)
    }

    unsafe fn sort(&self, plan: &SortPlan<'_>) -> Result<bool> {
        // SAFETY: the caller's duty is the same.
        unsafe { crate::sort::sort(self, plan) }.map(|()| true)
    }

    fn fence(&self) -> Result<()> {
        let mut locked = self.lock()?;
        locked.queue.wait()?;
        locked.queue.journal.tell_anyone()
    }

    unsafe fn copy(&self, plan: &CopyPlan<'_>) -> Result<()> {
        let Some(mut transposition) = Transposition::of(plan) else {
            // SAFETY: the caller's duty is the same.
            return unsafe { plan.run_as_kernel(&|launch| self.launch(launch)) };
        };
        // A generated kernel's key has at least two words.
        let kernel = self.stream.gpu.kernel(&[transposition.element], |compiler| {
            Ok((transpose::NAME.to_owned(), compiler.text(transpose::NAME, &transposition.source(), &[])?, None))
        })?;
        let [to, from] = plan.allocations;
        let mut uses = vec![use_of(to, memory(to), true), use_of(from, memory(from), false)];
        let other = Some(&*memory(from).home).filter(|home| !std::ptr::eq(*home, self));
        other.map_or(Ok(()), |other| other.lock()?.queue.settle())?;
        let queue = &mut self.lock()?.queue;
        queue.journal.admit(&uses, plan.after_fault)?;
        transposition.words[0] = queue.next(plan.after_fault).1.skip;
        let (grid, parameters) = ([transposition.blocks, 1, 1], &mut [transposition.words.as_mut_ptr().cast()]);
        // SAFETY: the words are the kernel's plan, which covers exactly the two views.
        unsafe {
            queue.submit(
                Submission {
                    label: "deep_copy",
                    kernel,
                    early: false,
                    grid,
                    block: transpose::BLOCK,
                    shared: 0,
                    parameters,
                    after_fault: plan.after_fault,
                },
                &mut uses,
            )?;
        }
        other.map_or(Ok(()), |_| queue.wait())
    }
}
