//! The memory behind views.

use std::alloc::{self, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Weak};

use crate::backend::{Backend, Memory, refuse_while_recording};
use crate::profile::{self, Kind};
use crate::{Error, ErrorKind, Host, Result, Space};

/// A labelled block of memory in a space.
pub struct Allocation {
    label: String,
    memory: Option<Box<dyn Memory>>,
    backend: Backend,
    size: usize,
    /// Itself, unless the memory is borrowed.
    shared: Weak<Self>,
}

impl Allocation {
    pub(super) fn new(backend: &Backend, label: &str, layout: Layout, zeroed: bool) -> Result<Arc<Self>> {
        refuse_while_recording(|| format!("create view {label:?}"))?;
        let _span = profile::begin(Kind::Allocation, label, backend, layout.size())?;
        let memory = match backend {
            Backend::Host(executor) => match executor.pinned_for() {
                Some(device) => device.allocate_pinned(label, layout, zeroed)?,
                None => allocate_on_host(label, layout, zeroed)?,
            },
            Backend::Device(device) => Arc::clone(device).allocate(label, layout, zeroed)?,
        };
        Ok(Self::owning(backend, label, memory, layout.size()))
    }

    pub(super) fn owning(backend: &Backend, label: &str, memory: Box<dyn Memory>, size: usize) -> Arc<Self> {
        Arc::new_cyclic(|shared| Self { shared: shared.clone(), ..Self::unshared(backend, label, Some(memory), size) })
    }

    /// Stands for memory that it cannot keep alive, so a graph refuses it.
    pub(super) fn unshared(backend: &Backend, label: &str, memory: Option<Box<dyn Memory>>, size: usize) -> Self {
        Self { label: label.to_owned(), memory, backend: backend.clone(), size, shared: Weak::new() }
    }

    pub(super) fn into_memory(self) -> Option<Box<dyn Memory>> {
        self.memory
    }

    /// Stands for the memory of every borrowed slice.
    pub(crate) fn borrowed() -> &'static Self {
        static BORROWED: LazyLock<Allocation> =
            LazyLock::new(|| Allocation::unshared(Host.backend(), "slice", None, 0));
        &BORROWED
    }

    /// The label of the view that owns it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The backend that it belongs to.
    #[inline(always)]
    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// What the backend allocated or adopted, unless the memory is borrowed from the host.
    pub fn memory(&self) -> Option<&dyn Memory> {
        self.memory.as_deref()
    }

    /// The number by which a fault names this allocation. It is unique among those alive.
    pub fn id(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// Its size in bytes.
    pub(crate) fn size(&self) -> usize {
        self.size
    }

    /// A handle that keeps it alive, unless the memory is borrowed.
    pub(crate) fn shared(&self) -> Option<Arc<Self>> {
        self.shared.upgrade()
    }

    pub(super) fn address(&self) -> *mut u8 {
        self.memory().map_or(std::ptr::null_mut(), Memory::address)
    }
}

pub(crate) fn allocate_on_host(label: &str, layout: Layout, zeroed: bool) -> Result<Box<dyn Memory>> {
    HostMemory::allocate(layout, zeroed).ok_or_else(|| {
        let message = format!("cannot allocate {} bytes for view {label:?}: the host is out of memory", layout.size());
        Error::new(ErrorKind::OutOfMemory, message)
    })
}

/// Huge pages spare a large, fresh block most of its page faults and TLB misses.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn prefer_huge_pages(block: *mut u8, len: usize) {
    #[cfg(target_os = "linux")]
    if len >= 4 << 20 {
        let first = block.align_offset(1 << 21);
        // SAFETY: this is only advice, which leaves all contents as they are, and a refusal changes nothing.
        unsafe { libc::madvise(block.wrapping_add(first).cast(), len - first, libc::MADV_HUGEPAGE) };
    }
}

struct HostMemory {
    block: *mut u8,
    layout: Layout,
    start: usize,
}

// SAFETY: the block is owned, and views govern access to it.
unsafe impl Send for HostMemory {}
// SAFETY: as above.
unsafe impl Sync for HostMemory {}

impl HostMemory {
    /// Aligns by hand, because only a block with small alignment gets its zeros from the system. Then each page is
    /// first touched, and so placed, by the thread that works on it.
    fn allocate(wanted: Layout, zeroed: bool) -> Option<Box<dyn Memory>> {
        const PAGE: usize = 4096;
        /// Large blocks start at different places in their page, so that equal indices do not share a cache set.
        static COLOUR: AtomicUsize = AtomicUsize::new(0);
        let align = wanted.align().max(64);
        let skew = if wanted.size() >= 4 * PAGE { COLOUR.fetch_add(5 * 64, Relaxed) % PAGE } else { 0 };
        // Blocks that lie a large power of two and one page apart evict each other from the first cache of AMD's
        // processors, so a gap that nothing touches moves them further apart.
        let gap = if wanted.size() >= 4 << 20 { 5 * PAGE } else { 0 };
        let layout = Layout::from_size_align(wanted.size().checked_add(align + skew + gap)?, 1).ok()?;
        // SAFETY: the size is not zero.
        let block = unsafe { if zeroed { alloc::alloc_zeroed(layout) } else { alloc::alloc(layout) } };
        if !block.is_null() {
            prefer_huge_pages(block, layout.size());
        }
        let start = (block.addr() + skew).next_multiple_of(align) - block.addr();
        (!block.is_null()).then(|| Box::new(Self { block, layout, start }) as Box<dyn Memory>)
    }
}

impl Memory for HostMemory {
    fn address(&self) -> *mut u8 {
        self.block.wrapping_add(self.start)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: the block came from this layout.
        unsafe { alloc::dealloc(self.block, self.layout) }
    }
}
