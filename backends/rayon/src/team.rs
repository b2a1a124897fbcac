//! Shares a launch between the calling thread and *helpers*: rayon jobs that stay awake between launches.
//!
//! Waking a sleeping worker takes tens of microseconds, so a helper spins for a moment after its work, in case another
//! launch follows. Each launching thread has its own team, which ties the team to that thread's pool.
//!
//! Each member has a seat with a range of chunks, so that it meets the same data in successive launches. Anyone may
//! claim a chunk from any seat. The caller claims whatever is left, and waits only for chunks that are being run. So a
//! launch never waits for a helper to start, and cannot deadlock however busy the pool is.

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

/// How long a helper waits for another launch before it gives its thread back to the pool.
const PATIENCE: Duration = Duration::from_micros(200);
/// How long a helper may keep its thread in a stream of launches, while other rayon jobs may be waiting for it.
const TENURE: Duration = Duration::from_millis(50);

/// How many rounds of waiting, of some tens of nanoseconds, pass before the caller takes a present helper's chunk.
const GRACE: u32 = 100;

/// Keeps a value on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

#[derive(Default)]
struct Seat {
    /// The unclaimed chunks: the next in the low half, the end in the high half.
    chunks: AtomicU64,
    /// The launch that these chunks belong to. It is valid for as long as a claimed chunk is unreported.
    job: AtomicPtr<()>,
}

struct Team {
    seats: Box<[Padded<Seat>]>,
    /// Whether a helper has been spawned for each seat and has not left.
    manned: Box<[AtomicBool]>,
    /// Whether the caller had to take each seat's one chunk in the last launch.
    late: Box<[AtomicBool]>,
    /// How many chunks each seat's helpers have ever finished. Each count has one writer, so reports do not queue.
    finished: Box<[Padded<AtomicUsize>]>,
    /// The sum of those counts between launches.
    settled: Padded<AtomicUsize>,
}

struct Job<'a> {
    run: &'a (dyn Fn(Range<usize>) + Sync),
    items: Range<usize>,
    members: usize,
    chunks: usize,
}

/// Rounds the boundary between two runs of about `len` items, so that long ones share no cache line.
pub(crate) fn aligned(boundary: usize, len: usize) -> usize {
    if len >= 512 { boundary & !63 } else { boundary }
}

impl Job<'_> {
    fn items(&self, chunk: usize) -> Range<usize> {
        let len = self.items.len();
        let boundary =
            |chunk| if chunk == self.chunks { len } else { aligned(chunk * len / self.chunks, len / self.chunks) };
        self.items.start + boundary(chunk)..self.items.start + boundary(chunk + 1)
    }
}

impl Seat {
    fn claim(&self) -> Option<usize> {
        let next = |chunks: u64| ((chunks as u32) < (chunks >> 32) as u32).then_some(chunks + 1);
        self.chunks.fetch_update(AcqRel, Relaxed, next).ok().map(|chunks| chunks as u32 as usize)
    }
}

/// Spins briefly, and then lets the system run another thread, in case there are more threads than cores.
fn pause(round: u32) {
    if round % 256 == 255 { std::thread::yield_now() } else { std::hint::spin_loop() }
}

impl Team {
    fn new(threads: usize) -> Arc<Self> {
        fn each<T: Default>(threads: usize) -> Box<[T]> {
            (0..threads).map(|_| T::default()).collect()
        }
        Arc::new(Self {
            seats: each(threads),
            manned: each(threads),
            late: each(threads),
            finished: each(threads),
            settled: Padded::default(),
        })
    }

    /// Runs what is left at a seat, and returns how many chunks that was.
    fn drain(&self, seat: usize, job: &Job<'_>) -> usize {
        std::iter::from_fn(|| self.seats[seat].0.claim()).map(|chunk| (job.run)(job.items(chunk))).count()
    }

    fn steal(&self, thief: usize, job: &Job<'_>) -> usize {
        (1..job.members).map(|k| self.drain((thief + k) % job.members, job)).sum()
    }

    /// Runs what is left at the seats that were late, or at `all`, and notes which are late this time.
    fn cover(&self, all: bool, job: &Job<'_>) -> usize {
        let seats = (1..job.members).filter(|&seat| all || self.late[seat].load(Relaxed));
        let cover = |seat: usize| {
            let taken = self.drain(seat, job);
            if taken > 0 || !all {
                self.late[seat].store(taken > 0, Relaxed);
            }
            taken
        };
        seats.map(cover).sum()
    }

    /// Spawns a helper for the empty seats among `seats`. The first spawns the others, so the caller pays for one.
    /// Returns whether none was empty.
    fn man(self: &Arc<Self>, seats: Range<usize>) -> bool {
        let empty: Vec<_> =
            seats.filter(|&seat| !self.manned[seat].load(Relaxed) && !self.manned[seat].swap(true, Acquire)).collect();
        if empty.is_empty() {
            return true;
        }
        Arc::clone(self).spawn(empty);
        false
    }

    fn spawn(self: Arc<Self>, mut seats: Vec<usize>) {
        rayon::spawn(move || {
            while seats.len() > 1 {
                Arc::clone(&self).spawn(seats.split_off(seats.len() / 2));
            }
            self.help(seats[0]);
            self.manned[seats[0]].store(false, Release);
        });
    }

    fn help(&self, seat: usize) {
        let (own, arrival) = (&self.seats[seat].0, Instant::now());
        let (mut last_work, mut round, mut finished) = (arrival, 0u32, self.finished[seat].0.load(Relaxed));
        loop {
            if let Some(chunk) = own.claim() {
                // SAFETY: the caller of the launch waits until this chunk is reported below.
                let job = unsafe { &*own.job.load(Relaxed).cast::<Job<'_>>() };
                (job.run)(job.items(chunk));
                // With one chunk a seat, looking at the other seats would cost more than it could save.
                let stolen = if job.chunks > job.members { self.drain(seat, job) + self.steal(seat, job) } else { 0 };
                finished += 1 + stolen;
                self.finished[seat].0.store(finished, Release);
                (last_work, round) = (Instant::now(), 0);
            }
            round = round.wrapping_add(1);
            if round % 64 == 0 && last_work.elapsed() > PATIENCE || last_work - arrival > TENURE {
                return;
            }
            pause(round);
        }
    }
}

/// Runs `items` in `chunks` chunks on `members` of the pool's `threads`, the caller among them. Returns the first chunk
/// that the caller ran and its time, unless the helpers took all.
pub(crate) fn run(
    threads: usize,
    members: usize,
    chunks: usize,
    items: Range<usize>,
    run: &(dyn Fn(Range<usize>) + Sync),
) -> Option<(Range<usize>, Duration)> {
    thread_local! {
        /// Taken while it works, so that a launch from inside a launch gets a team of its own.
        static TEAM: Cell<Option<Arc<Team>>> = const { Cell::new(None) };
    }
    let team = TEAM.try_with(Cell::take).ok().flatten().unwrap_or_else(|| Team::new(threads));
    let job = Job { run, items, members, chunks };
    let share = |seat: usize| (seat * chunks / members) as u64;
    for (seat, Padded(Seat { chunks, job: pointer })) in team.seats[..members].iter().enumerate().rev() {
        pointer.store(std::ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        chunks.store(share(seat) | share(seat + 1) << 32, Release);
    }
    let all_present = team.man(1..members);

    let sample = team.seats[0].0.claim().map(|chunk| {
        let start = Instant::now();
        run(job.items(chunk));
        (job.items(chunk), start.elapsed())
    });
    let mut expected = team.settled.0.load(Relaxed) + chunks - usize::from(sample.is_some()) - team.drain(0, &job);
    // Helpers that are present will take their one chunk, whose data is in their cache, so they get a moment for it.
    // One that was late is probably waiting for a core, and gets none.
    expected -= team.cover(false, &job);
    let steal_at = if all_present && chunks == members { GRACE } else { 0 };
    let mut round = 0u32;
    while team.finished.iter().map(|count| count.0.load(Acquire)).sum::<usize>() != expected {
        if round == steal_at {
            expected -= team.cover(true, &job);
        }
        round = round.wrapping_add(1);
        pause(round);
    }
    team.settled.0.store(expected, Relaxed);
    // A thread that is ending has no later launch to keep the team for.
    let _ = TEAM.try_with(|slot| slot.set(Some(team)));
    sample
}
