//! Who must hear of a fault.
//!
//! A device reports a fault late, as a sequence number and a site. The journal remembers each launch since the last
//! wait, so that it can name the kernel and the view, and find the threads and views that the fault and the skipped
//! launches after it affect. Each of those threads is told once, and so is each thread that touches such a view.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use granum_core::backend::AfterFault;
use granum_core::{Error, Fault, Result};

use crate::gpu::Kernel;
use crate::mailbox::Report;

/// Tells threads apart. Unlike the standard library's, it needs no reference count and lasts through all destructors.
#[derive(Clone, Copy, PartialEq, Eq)]
struct ThreadId(u64);

impl ThreadId {
    #[inline]
    fn current() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        thread_local!(static OWN: Cell<u64> = const { Cell::new(0) });
        if OWN.get() == 0 {
            OWN.set(NEXT.fetch_add(1, Relaxed));
        }
        Self(OWN.get())
    }
}

struct Incident {
    error: Error,
    told: Mutex<Vec<ThreadId>>,
}

impl Incident {
    fn told(&self) -> std::sync::MutexGuard<'_, Vec<ThreadId>> {
        self.told.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The error, unless the calling thread has had it.
    fn tell(&self) -> Result<()> {
        let (mut told, thread) = (self.told(), ThreadId::current());
        if told.contains(&thread) {
            return Ok(());
        }
        told.push(thread);
        Err(self.error.clone())
    }
}

/// What outlives an allocation for as long as launches that used it are unconfirmed.
pub(crate) struct Ledger {
    label: Box<str>,
    /// Spares clean allocations the lock.
    ever_spoiled: AtomicBool,
    spoiled: Mutex<Option<Arc<Incident>>>,
}

impl Ledger {
    pub(crate) fn new(label: &str) -> Arc<Self> {
        Arc::new(Self { label: label.into(), ever_spoiled: AtomicBool::new(false), spoiled: Mutex::new(None) })
    }

    #[inline]
    fn incident(&self) -> Option<Arc<Incident>> {
        if self.ever_spoiled.load(Relaxed) {
            self.spoiled.lock().unwrap_or_else(PoisonError::into_inner).clone()
        } else {
            None
        }
    }

    fn set(&self, incident: Option<&Arc<Incident>>) {
        *self.spoiled.lock().unwrap_or_else(PoisonError::into_inner) = incident.cloned();
        self.ever_spoiled.store(incident.is_some(), Relaxed);
    }

    /// Reports a fault that should have written this allocation, unless the calling thread knows of it.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.incident().map_or(Ok(()), |incident| incident.tell())
    }
}

/// One view of a launch.
#[derive(Clone)]
pub(crate) struct Use {
    pub(crate) id: usize,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) written: bool,
}

/// The launches of a graph, which carry the same numbers in every replay. Those lie beyond all sequence numbers.
pub(crate) struct Nodes {
    pub(crate) first: u64,
    pub(crate) launches: Vec<(String, Arc<Kernel>)>,
}

impl Nodes {
    /// The first of more numbers than a graph can have launches.
    pub(crate) fn reserve() -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        1 << 63 | NEXT.fetch_add(1 << 28, Relaxed)
    }
}

/// What was queued.
pub(crate) enum Work {
    Launch(Arc<Kernel>),
    Replay(Arc<Nodes>),
}

struct Entry {
    sequence: u64,
    thread: ThreadId,
    work: Work,
    after_fault: AfterFault,
    /// How many of the journal's label bytes and uses are this launch's.
    label: usize,
    uses: usize,
}

#[derive(Default)]
pub(crate) struct Journal {
    entries: VecDeque<Entry>,
    labels: VecDeque<u8>,
    uses: VecDeque<Use>,
    /// The threads whose launches an incident hit.
    owed: Vec<(ThreadId, Arc<Incident>)>,
}

impl Journal {
    /// Refuses a launch whose thread or views have a fault to report. A launch that runs regardless hands the fault of
    /// its inputs on to its outputs.
    #[inline]
    pub(crate) fn admit(&mut self, uses: &[Use], after_fault: AfterFault) -> Result<()> {
        if after_fault == AfterFault::Run {
            inherit(uses);
            return Ok(());
        }
        self.tell_thread()?;
        uses.iter().try_for_each(|used| used.ledger.check())?;
        // A thread that knows of the fault and writes the view has taken charge of its contents.
        uses.iter()
            .filter(|used| used.written && used.ledger.ever_spoiled.load(Relaxed))
            .for_each(|used| used.ledger.set(None));
        Ok(())
    }

    pub(crate) fn record(
        &mut self,
        sequence: u64,
        label: &str,
        work: Work,
        after_fault: AfterFault,
        uses: &mut Vec<Use>,
    ) {
        self.entries.push_back(Entry {
            sequence,
            thread: ThreadId::current(),
            work,
            after_fault,
            label: label.len(),
            uses: uses.len(),
        });
        self.labels.extend(label.as_bytes());
        self.uses.extend(uses.drain(..));
    }

    /// Forgets the launches up to `sequence`, which have finished without a fault.
    pub(crate) fn confirm(&mut self, sequence: u64) {
        let count = self.entries.partition_point(|entry| entry.sequence <= sequence);
        let (labels, uses) =
            self.entries.drain(..count).fold((0, 0), |(labels, uses), entry| (labels + entry.label, uses + entry.uses));
        self.labels.drain(..labels);
        self.uses.drain(..uses);
    }

    /// Takes in the fault of the launch with this number, once the stream is idle. In a graph, it counts as a fault of
    /// the first replay that is unconfirmed.
    ///
    /// # Safety
    /// The report is what that launch's kernel wrote.
    pub(crate) unsafe fn fail(&mut self, number: u64, report: &Report) {
        let culprit = self.entries.iter().find_map(|entry| match &entry.work {
            Work::Launch(kernel) => (entry.sequence == number).then(|| (entry.sequence, None, Arc::clone(kernel))),
            Work::Replay(nodes) => {
                let (label, kernel) = nodes.launches.get(number.wrapping_sub(nodes.first) as usize)?;
                Some((entry.sequence, Some(label.clone()), Arc::clone(kernel)))
            }
        });
        let (sequence, label, kernel) = culprit.expect("a launch stays in the journal until it is confirmed");
        self.confirm(sequence - 1);
        let site = kernel.source.as_ref().expect("only generated kernels fault").sites[report.site as usize];
        let view = |id| {
            self.uses.iter().find(|used| used.id == id).map(|used| used.ledger.label.to_string()).unwrap_or_default()
        };
        let own_label = Vec::from_iter(self.labels.range(..self.entries[0].label).copied());
        let kernel = label.unwrap_or_else(|| String::from_utf8_lossy(&own_label).into_owned());
        // SAFETY: the caller vouches for the words.
        let cause = unsafe { site.decode(&report.words, view) };
        let fault = Fault { kernel, file: site.file, line: site.line, cause };
        let incident = Arc::new(Incident { error: fault.into(), told: Mutex::default() });
        for entry in self.entries.drain(..) {
            let uses = Vec::from_iter(self.uses.drain(..entry.uses));
            if entry.after_fault == AfterFault::Run {
                inherit(&uses);
                continue;
            }
            uses.iter().filter(|used| used.written).for_each(|used| used.ledger.set(Some(&incident)));
            if !self.owed.iter().any(|(thread, known)| *thread == entry.thread && Arc::ptr_eq(known, &incident)) {
                self.owed.push((entry.thread, Arc::clone(&incident)));
            }
        }
        self.labels.clear();
    }

    /// Reports a fault that hit a launch of the calling thread.
    #[inline]
    pub(crate) fn tell_thread(&mut self) -> Result<()> {
        while let Some(k) = self.owed.iter().position(|(thread, _)| *thread == ThreadId::current()) {
            self.owed.remove(k).1.tell()?;
        }
        Ok(())
    }

    /// Reports a fault that no thread has heard of.
    pub(crate) fn tell_anyone(&mut self) -> Result<()> {
        self.owed
            .iter()
            .find(|(_, incident)| incident.told().is_empty())
            .map_or(Ok(()), |(_, incident)| incident.tell())
    }
}

fn inherit(uses: &[Use]) {
    if let Some(incident) = uses.iter().filter(|used| !used.written).find_map(|used| used.ledger.incident()) {
        uses.iter().filter(|used| used.written).for_each(|used| used.ledger.set(Some(&incident)));
    }
}
