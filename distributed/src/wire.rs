//! Bytes in flight. Nothing here blocks without also accepting the messages that this rank expects.
//!
//! A user's message is an [`Envelope`] followed by the elements, under one tag. The receive for the elements is posted
//! only once the envelope is known, so MPI never truncates, and no view gets the bytes of another type. MPI's own errors
//! end the job, so no status needs a check.

use std::cell::{OnceCell, RefCell};
use std::ffi::c_void;
use std::rc::Rc;

use mpi::ffi;
use mpi::raw::AsRaw;
use mpi::topology::SimpleCommunicator;

use crate::envelope::Envelope;

/// MPI counts in an `int`, so longer blocks go in pieces.
const MAX_PIECE: usize = 1 << 30;

/// A block of host or device memory.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    start: *mut u8,
    bytes: usize,
}

impl Block {
    pub(crate) fn new<T>(start: *const T, len: usize) -> Self {
        Self { start: start.cast_mut().cast(), bytes: len * size_of::<T>() }
    }

    pub(crate) fn of_mut<T>(elements: &mut [T]) -> Self {
        Self::new(elements.as_mut_ptr(), elements.len())
    }

    fn pieces(self) -> impl Iterator<Item = (*mut c_void, i32)> {
        let piece = move |at: usize| (self.start.wrapping_add(at).cast(), MAX_PIECE.min(self.bytes - at) as i32);
        (0..self.bytes).step_by(MAX_PIECE).map(piece)
    }
}

/// Operations that have begun. Those who begin one keep its blocks valid, and untouched by others, until
/// [`Wire::wait`] has returned.
#[derive(Default)]
pub(crate) struct Requests(Vec<ffi::MPI_Request>);

impl Requests {
    fn next(&mut self) -> &mut ffi::MPI_Request {
        // SAFETY: this is a constant.
        self.0.push_mut(unsafe { ffi::RSMPI_REQUEST_NULL })
    }

    /// # Safety
    /// The block may be read until the wait.
    pub(crate) unsafe fn send(&mut self, on: &SimpleCommunicator, block: Block, to: i32, tag: i32) {
        for (start, len) in block.pieces() {
            // SAFETY: the piece lies in the block.
            unsafe { ffi::MPI_Isend(start, len, ffi::RSMPI_UINT8_T, to, tag, on.as_raw(), self.next()) };
        }
    }

    /// # Safety
    /// The block may be written until the wait, and the sender's is as long and holds the same type.
    pub(crate) unsafe fn receive(&mut self, on: &SimpleCommunicator, block: Block, from: i32, tag: i32) {
        for (start, len) in block.pieces() {
            // SAFETY: the piece lies in the block.
            unsafe { ffi::MPI_Irecv(start, len, ffi::RSMPI_UINT8_T, from, tag, on.as_raw(), self.next()) };
        }
    }

    /// # Safety
    /// As for `send` on the root, and for `receive` elsewhere.
    pub(crate) unsafe fn broadcast(&mut self, on: &SimpleCommunicator, block: Block, root: i32) {
        for (start, len) in block.pieces() {
            // SAFETY: the piece lies in the block.
            unsafe { ffi::MPI_Ibcast(start, len, ffi::RSMPI_UINT8_T, root, on.as_raw(), self.next()) };
        }
    }

    /// Fills the other ranks' places in `all`.
    ///
    /// # Safety
    /// `all` has an element for each rank and may be written until the wait. All ranks have the same `T`.
    pub(crate) unsafe fn all_gather<T>(&mut self, on: &SimpleCommunicator, own: &T, all: &mut [T]) {
        let len = const {
            assert!(size_of::<T>() <= MAX_PIECE);
            size_of::<T>() as i32
        };
        let (own, all) = (std::ptr::from_ref(own).cast(), all.as_mut_ptr().cast());
        // SAFETY: the caller's duties are MPI's.
        unsafe {
            ffi::MPI_Iallgather(own, len, ffi::RSMPI_UINT8_T, all, len, ffi::RSMPI_UINT8_T, on.as_raw(), self.next())
        };
    }

    /// # Safety
    /// `all` may be written, and `own` read, until the wait.
    pub(crate) unsafe fn all_or(&mut self, on: &SimpleCommunicator, own: &[u64; 2], all: &mut [u64; 2]) {
        let (own, all) = (own.as_ptr().cast(), all.as_mut_ptr().cast());
        // SAFETY: the caller's duties are MPI's.
        unsafe { ffi::MPI_Iallreduce(own, all, 2, ffi::RSMPI_UINT64_T, ffi::RSMPI_BOR, on.as_raw(), self.next()) };
    }

    /// Lets MPI work for a moment, and tells whether all operations are complete.
    pub(crate) fn test(&mut self) -> bool {
        let mut done = 0;
        // SAFETY: the requests are live or null.
        unsafe { ffi::MPI_Testall(self.0.len() as i32, self.0.as_mut_ptr(), &mut done, ffi::RSMPI_STATUSES_IGNORE) };
        done != 0
    }
}

/// A message that this rank has asked for.
pub(crate) struct Receipt {
    from: i32,
    tag: i32,
    expected: Envelope,
    block: Block,
    arrival: OnceCell<Arrival>,
}

struct Arrival {
    envelope: Envelope,
    requests: RefCell<Requests>,
    /// Takes the elements of a message that does not fit, so that its sender can go on.
    _bin: Vec<u8>,
}

/// The user's messages, and all waiting.
pub(crate) struct Wire {
    communicator: SimpleCommunicator,
    /// The messages whose envelope has not come, oldest first.
    expected: RefCell<Vec<Rc<Receipt>>>,
}

impl Wire {
    pub(crate) fn new(communicator: SimpleCommunicator) -> Self {
        Self { communicator, expected: RefCell::default() }
    }

    /// # Safety
    /// The block is what the envelope says, and both may be read until the result has been waited for.
    pub(crate) unsafe fn send(&self, envelope: &Envelope, block: Block, to: i32, tag: i32) -> Requests {
        let mut requests = Requests::default();
        for block in [Block::new(envelope, 1), block] {
            // SAFETY: the caller keeps both.
            unsafe { requests.send(&self.communicator, block, to, tag) };
        }
        requests
    }

    /// # Safety
    /// The block is what the envelope says, and may be written until [`collect`](Self::collect) has returned.
    pub(crate) unsafe fn expect(&self, expected: Envelope, block: Block, from: i32, tag: i32) -> Rc<Receipt> {
        let receipt = Rc::new(Receipt { from, tag, expected, block, arrival: OnceCell::new() });
        self.expected.borrow_mut().push(Rc::clone(&receipt));
        receipt
    }

    /// Waits for a message. If its envelope is not the expected one, this gives it, and the block is unchanged.
    pub(crate) fn collect(&self, receipt: &Receipt) -> Option<Envelope> {
        let arrival = loop {
            match receipt.arrival.get() {
                Some(arrival) => break arrival,
                None => self.accept(),
            }
        };
        self.wait(&mut arrival.requests.borrow_mut());
        Some(arrival.envelope).filter(|envelope| *envelope != receipt.expected)
    }

    pub(crate) fn wait(&self, requests: &mut Requests) {
        while !requests.test() {
            self.accept();
        }
        requests.0.clear();
    }

    /// Begins to receive each expected message whose envelope has come.
    fn accept(&self) {
        // An envelope belongs to the oldest receipt with its sender and tag.
        let mut waiting = Vec::new();
        self.expected.borrow_mut().retain(|receipt| {
            let channel = (receipt.from, receipt.tag);
            if waiting.contains(&channel) {
                return true;
            }
            let Some(envelope) = self.next_envelope(receipt) else {
                waiting.push(channel);
                return true;
            };
            receipt.arrival.get_or_init(|| self.open(receipt, envelope));
            false
        });
    }

    fn next_envelope(&self, &Receipt { from, tag, expected: mut envelope, .. }: &Receipt) -> Option<Envelope> {
        let (on, mut found) = (self.communicator.as_raw(), 0);
        let (start, len) = ((&raw mut envelope).cast(), size_of::<Envelope>() as i32);
        // SAFETY: all pieces of earlier messages have their receives, so the next message is an envelope.
        unsafe {
            ffi::MPI_Iprobe(from, tag, on, &mut found, ffi::RSMPI_STATUS_IGNORE);
            if found == 0 {
                return None;
            }
            ffi::MPI_Recv(start, len, ffi::RSMPI_UINT8_T, from, tag, on, ffi::RSMPI_STATUS_IGNORE);
        }
        Some(envelope)
    }

    fn open(&self, receipt: &Receipt, envelope: Envelope) -> Arrival {
        let (mut requests, mut bin, mut block) = (Requests::default(), Vec::new(), receipt.block);
        if envelope != receipt.expected {
            bin.reserve_exact(envelope.bytes);
            block = Block::new(bin.as_mut_ptr(), envelope.bytes);
        }
        // SAFETY: the block has the envelope's size, and lives until `collect`. Nothing reads the bin.
        unsafe { requests.receive(&self.communicator, block, receipt.from, receipt.tag) };
        Arrival { envelope, requests: RefCell::new(requests), _bin: bin }
    }
}

#[cfg(test)]
mod tests {
    use super::{Block, MAX_PIECE};

    #[test]
    fn pieces_cover_a_block_that_an_int_cannot_count() {
        let pieces = |len| -> Vec<_> {
            Block::new(std::ptr::null::<u64>(), len).pieces().map(|(start, len)| (start.addr(), len as usize)).collect()
        };
        assert_eq!(pieces(0), []);
        assert_eq!(pieces(MAX_PIECE / 8), [(0, MAX_PIECE)]);
        assert_eq!(pieces(MAX_PIECE / 4 + 1), [(0, MAX_PIECE), (MAX_PIECE, MAX_PIECE), (2 * MAX_PIECE, 8)]);
    }
}
