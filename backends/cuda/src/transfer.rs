//! Copies between the host and a GPU.
//!
//! The bus reaches only page-locked memory. The driver stages any other through one thread, at a fraction of the bus's
//! speed, so a large copy is staged here by several. They also share the page faults of a fresh destination.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;

use cudarc::driver::sys;
use granum_core::Result;

use crate::gpu::Checked;
use crate::memory::PageLocked;
use crate::stream::{Event, Stream};

/// The bytes that cross the bus at a time.
const CHUNK: usize = 2 << 20;
/// The fewest bytes that pay for starting a thread.
const SHARE: usize = 4 << 20;
/// More threads than this only wait for the bus.
const MAX_THREADS: usize = 12;

/// Buffers of two chunks that no thread is using. They are slow to allocate, and serve every GPU.
static IDLE: Mutex<Vec<PageLocked>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Upload,
    Download,
}

/// One copy, in the order of its stream.
pub(crate) struct Transfer<'a> {
    pub(crate) stream: &'a Stream,
    pub(crate) direction: Direction,
    pub(crate) host: *mut u8,
    pub(crate) device: u64,
    pub(crate) len: usize,
}

// SAFETY: threads copy different chunks.
unsafe impl Sync for Transfer<'_> {}

impl Transfer<'_> {
    /// Copies, and waits until that is done.
    ///
    /// # Safety
    /// Both sides have `len` bytes, and nothing else writes the source or uses the destination.
    pub(crate) unsafe fn run(&self) -> Result<()> {
        static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
        self.stream.gpu.enter()?;
        let threads = (self.len / SHARE).min(MAX_THREADS);
        if threads < 2 || self.is_page_locked()? {
            // SAFETY: the caller vouches for both sides, and the wait keeps them borrowed.
            return self
                .stream
                .timed(|| unsafe { self.queue(self.host, 0..self.len) })
                .and_then(|()| self.stream.wait());
        }
        let taken = AtomicUsize::new(0);
        let take = || {
            let start = taken.fetch_add(CHUNK, Relaxed);
            (start < self.len).then(|| start..self.len.min(start + CHUNK))
        };
        // SAFETY: each chunk is taken once.
        let work = || unsafe { self.stage(std::iter::from_fn(&take)) };
        self.stream.timed(|| {
            thread::scope(|scope| {
                // The chunks of a thread that cannot start go to the others.
                let start = |_| thread::Builder::new().name("granum-copy".into()).spawn_scoped(scope, work).ok();
                let helpers = Vec::from_iter((1..threads.min(*CORES)).filter_map(start));
                let own = work();
                helpers.into_iter().map(|helper| helper.join().expect("copying does not panic")).fold(own, Result::and)
            })
        })
    }

    fn is_page_locked(&self) -> Result<bool> {
        let (mut kind, mut attribute) = (0u32, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
        // SAFETY: this attribute is an unsigned integer, and 0 for memory that the driver does not know.
        unsafe { sys::cuPointerGetAttributes(1, &mut attribute, &mut (&raw mut kind).cast(), self.host as u64) }
            .doing("describe host memory")?;
        Ok(kind == sys::CUmemorytype::CU_MEMORYTYPE_HOST as u32)
    }

    /// Queues a copy between these bytes of the device's side and the memory at `host`.
    unsafe fn queue(&self, host: *mut u8, bytes: Range<usize>) -> Result<()> {
        let (device, len, stream) = (self.device + bytes.start as u64, bytes.len(), self.stream.handle);
        // SAFETY: the caller keeps both valid until the copy is done.
        unsafe {
            match self.direction {
                Direction::Upload => {
                    sys::cuMemcpyHtoDAsync_v2(device, host.cast(), len, stream).doing("copy to the GPU")
                }
                Direction::Download => {
                    sys::cuMemcpyDtoHAsync_v2(host.cast(), device, len, stream).doing("copy from the GPU")
                }
            }
        }
    }

    /// Copies chunks through a buffer, of which the thread works on one half while the bus has the other.
    unsafe fn stage(&self, chunks: impl Iterator<Item = Range<usize>>) -> Result<()> {
        self.stream.gpu.enter()?;
        let idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let buffer = idle.map_or_else(|| PageLocked::new(2 * CHUNK, format_args!("a transfer")), Ok)?;
        let half = |k: usize| {
            Result::<_>::Ok(Half { memory: buffer.start().wrapping_add(k * CHUNK), done: Event::new()?, bytes: 0..0 })
        };
        let mut halves = [half(0)?, half(1)?];
        // SAFETY: a half is touched only after its event, and holds a chunk.
        let finish = |Half { memory, done, bytes }: &Half| unsafe {
            done.wait()?;
            if let Direction::Download = self.direction {
                memory.copy_to_nonoverlapping(self.host.add(bytes.start), bytes.len());
            }
            Result::<()>::Ok(())
        };
        for bytes in chunks {
            let half = &mut halves[0];
            finish(half)?;
            // SAFETY: as above. After an error, freeing the buffer waits for the GPU.
            unsafe {
                if let Direction::Upload = self.direction {
                    half.memory.copy_from_nonoverlapping(self.host.add(bytes.start), bytes.len());
                }
                self.queue(half.memory, bytes.clone())?;
            }
            half.done.record(self.stream)?;
            half.bytes = bytes;
            halves.swap(0, 1);
        }
        halves.iter().try_for_each(finish)?;
        IDLE.lock().unwrap_or_else(PoisonError::into_inner).push(buffer);
        Ok(())
    }
}

/// Half of a staging buffer, with the last chunk that was queued through it.
struct Half {
    memory: *mut u8,
    done: Event,
    bytes: Range<usize>,
}
