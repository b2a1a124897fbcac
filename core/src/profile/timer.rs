//! The times of queued work, which are known only once a device has run it.

use std::ops::Range;
use std::sync::{Arc, Mutex, Once};
use std::time::Instant;

use super::subscriber::is_off;
use super::{Event, lock, setting, shielded, span};

/// A queue of a device, which runs one piece of work at a time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Queue {
    /// The name of its space.
    pub space: Arc<str>,
    /// What tells it from the other living queues of that name.
    pub id: usize,
}

/// A device's measurement of a piece of work that it has queued.
pub trait Timer: Send {
    /// Whether [`wait`](Self::wait) would return at once.
    fn is_finished(&self) -> bool;

    /// Waits for the work, and gives its time by the host's clock, unless the device has failed.
    fn wait(&self) -> Option<Range<Instant>>;
}

/// A request to a device to time the work that the calling thread is about to queue.
pub struct Timing(Arc<Event>);

impl Timing {
    /// The request, if a subscriber wants device times for the thread's innermost event.
    #[inline]
    pub fn wanted() -> Option<Self> {
        if is_off() {
            return None;
        }
        span::innermost().filter(|event| event.subscribers.iter().any(|it| it.times_devices())).map(Self)
    }

    /// Answers the request for work that has just been queued.
    pub fn queued(self, queue: Queue, timer: Box<dyn Timer>) {
        // Handlers run in reverse order, so this one comes before any with which the device's driver shuts down.
        static BEFORE_THE_DRIVER_ENDS: Once = Once::new();
        extern "C" fn flush_at_exit() {
            flush();
        }
        BEFORE_THE_DRIVER_ENDS.call_once(|| setting::at_exit(flush_at_exit));
        let mut due = lock(&DUE);
        due.pieces.push(Piece { event: self.0, queue, timer });
        // So each timer is polled about twice, and the list stays within twice the length of the devices' queues.
        if due.pieces.len() > 2 * due.unfinished + 64 {
            due.deliver(Timer::is_finished);
        }
    }
}

struct Piece {
    event: Arc<Event>,
    queue: Queue,
    timer: Box<dyn Timer>,
}

struct Due {
    pieces: Vec<Piece>,
    /// How many were left by the last delivery.
    unfinished: usize,
}

/// It is locked during a delivery, so that a flush also waits for one on another thread.
static DUE: Mutex<Due> = Mutex::new(Due { pieces: Vec::new(), unfinished: 0 });

impl Due {
    /// Delivers the times of each queue in order, up to the first that is not `ready`.
    fn deliver(&mut self, ready: impl Fn(&(dyn Timer + 'static)) -> bool) {
        let mut busy = Vec::new();
        let is_kept = |Piece { event, queue, timer }: &Piece| {
            if busy.contains(queue) {
                return true;
            }
            if !ready(&**timer) {
                busy.push(queue.clone());
                return true;
            }
            if let Some(time) = timer.wait() {
                let interested = event.subscribers.iter().filter(|subscriber| subscriber.times_devices());
                interested.for_each(|subscriber| subscriber.device(event, queue, time.clone()));
            }
            false
        };
        shielded(|| self.pieces.retain(is_kept));
        self.unfinished = self.pieces.len();
    }
}

pub(super) fn deliver_finished() {
    lock(&DUE).deliver(Timer::is_finished);
}

/// Waits for all queued work that is being timed, and tells the subscribers its times.
pub fn flush() {
    lock(&DUE).deliver(|_| true);
}
