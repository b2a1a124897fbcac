//! What the profile's hook hears, and the proof through it that a launch hides no allocation and no fence.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::Instant;

use granum::prelude::*;
use granum::profile::{self, Event, Kind, Subscriber, pop_region, push_region, region};
use granum::{ErrorKind, Result, View};

use crate::assert_refused;

cases![
    each_operation_is_told_once_with_its_size,
    work_belongs_to_the_open_region,
    an_open_region_counts_once,
    regions_belong_to_their_thread,
    a_guard_closes_what_is_left_open,
    a_failed_launch_still_ends,
    a_steady_launch_makes_no_allocation_and_no_fence,
    a_dropped_subscription_hears_nothing,
    a_subscriber_that_panics_interrupts_nothing,
];

/// Writes down the events of one thread, since other tests run beside it.
struct Log {
    thread: ThreadId,
    /// Each event's kind, its labels from the outermost, and its size.
    begun: Mutex<Vec<(Kind, String, usize)>>,
    open: Mutex<Vec<String>>,
}

fn path(event: &Event) -> String {
    event.parent.as_ref().map_or(event.label.to_string(), |parent| format!("{}/{}", path(parent), event.label))
}

impl Subscriber for Log {
    fn begin(&self, event: &Event) {
        if event.thread.id() == self.thread {
            self.begun.lock().unwrap().push((event.kind, path(event), event.size));
            self.open.lock().unwrap().push(path(event));
        }
    }

    fn end(&self, event: &Event, _: Instant) {
        if event.thread.id() == self.thread {
            self.open.lock().unwrap().pop_if(|innermost| *innermost == path(event));
        }
    }
}

fn new_log() -> Arc<Log> {
    let (begun, open) = Default::default();
    Arc::new(Log { thread: thread::current().id(), begun, open })
}

/// The events of `work`, which are checked to end in the reverse order of their starts.
fn heard(work: impl FnOnce() -> Result<()>) -> Result<Vec<(Kind, String, usize)>> {
    let log = new_log();
    let subscription = profile::subscribe(log.clone());
    work()?;
    drop(subscription);
    assert_eq!(*log.open.lock().unwrap(), [""; 0]);
    Ok(log.begun.lock().unwrap().clone())
}

fn paths(work: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    Ok(heard(work)?.into_iter().map(|(_, path, _)| path).collect())
}

fn nothing(space: &impl Space, label: &str) -> Result<()> {
    space.parallel_for(label, 0..1, kernel!(|_| {}))
}

fn each_operation_is_told_once_with_its_size<S: Space>(space: &S) -> Result<()> {
    let mut events = heard(|| {
        let mut a = View::<u32, 1, S>::zeros(space, "a", [100])?;
        let mut b = View::<u32, 1, S>::zeros(space, "b", [100])?;
        let mut total = View::<u32, 0, S>::zeros(space, "total", [])?;
        space.parallel_for("count", 0..90, kernel!(|i| a[i] = i as u32))?;
        space.parallel_reduce("sum", 0..80, Sum, kernel!(|i| a[i]))?;
        space.parallel_reduce("teams", League::new(0..7), Sum, kernel!(|i| a[i]))?;
        space.parallel_reduce_into("keep", 0..70, Sum, &mut total, kernel!(|i| a[i]))?;
        space.parallel_scan("prefix", 0..60, Sum, Scan::Inclusive, &mut b, kernel!(|i| a[i]))?;
        space.parallel_compact("all", 0..50, &mut b, kernel!(|i| Some(a[i])))?;
        deep_copy(&mut b, &a)?;
        granum_algorithms::sort(space, &mut b)?;
        let mut graph = space.record("twice", || (0..2).try_for_each(|_| a.fill(1)))?;
        graph.replay(&mut a)?;
        a.to_vec()?;
        space.fence()
    })?;
    // What happens inside an operation is the backend's own affair.
    events.retain(|(_, path, _)| !path.contains('/'));
    let expected = [
        (Kind::Allocation, "a", 400),
        (Kind::Allocation, "b", 400),
        (Kind::Allocation, "total", 4),
        (Kind::Kernel, "count", 90),
        (Kind::Reduction, "sum", 80),
        (Kind::Reduction, "teams", 7),
        (Kind::Reduction, "keep", 70),
        (Kind::Scan, "prefix", 60),
        (Kind::Scan, "all", 50),
        (Kind::Copy, "a -> b", 400),
        (Kind::Sort, "sort", 100),
        (Kind::Replay, "twice", 2),
        (Kind::Copy, "a -> slice", 400),
        (Kind::Fence, "", 0),
    ];
    assert_eq!(events, expected.map(|(kind, label, size)| (kind, label.to_owned(), size)));
    Ok(())
}

fn work_belongs_to_the_open_region<S: Space>(space: &S) -> Result<()> {
    let paths = paths(|| {
        let outer = region("outer");
        push_region("inner");
        nothing(space, "a")?;
        pop_region()?;
        nothing(space, "b")?;
        drop(outer);
        nothing(space, "c")
    })?;
    assert_eq!(paths, ["outer", "outer/inner", "outer/inner/a", "outer/b", "c"]);
    Ok(())
}

fn an_open_region_counts_once<S: Space>(space: &S) -> Result<()> {
    fn descend(space: &impl Space, depth: usize) -> Result<()> {
        let _solve = region("solve");
        push_region("level");
        if depth > 0 {
            descend(space, depth - 1)?;
        }
        nothing(space, "smooth").and(pop_region())
    }
    let smooth = "solve/level/smooth";
    assert_eq!(paths(|| descend(space, 2))?, ["solve", "solve/level", smooth, smooth, smooth]);
    Ok(())
}

fn regions_belong_to_their_thread<S: Space>(space: &S) -> Result<()> {
    push_region("here");
    let there = || {
        assert_refused(pop_region(), ErrorKind::Invalid, &["none is open", "push_region"]);
        paths(|| nothing(space, "there"))
    };
    assert_eq!(thread::scope(|scope| scope.spawn(there).join().unwrap())?, ["there"]);
    pop_region()
}

fn a_guard_closes_what_is_left_open<S: Space>(space: &S) -> Result<()> {
    let paths = paths(|| {
        let outer = region("outer");
        push_region("pushed");
        let inner = region("inner");
        assert_refused(pop_region(), ErrorKind::Invalid, &["has a guard"]);
        drop(outer);
        let _next = region("next");
        drop(inner);
        nothing(space, "a")
    })?;
    assert_eq!(paths, ["outer", "outer/pushed", "outer/pushed/inner", "next", "next/a"]);
    Ok(())
}

fn a_failed_launch_still_ends<S: Space>(space: &S) -> Result<()> {
    let a = View::<u32, 1, S>::zeros(space, "a", [1])?;
    let paths = paths(|| {
        assert_refused(space.parallel_reduce("past", 0..2, Sum, kernel!(|i| a[i])), ErrorKind::Fault, &["past"]);
        nothing(space, "after")
    })?;
    assert_eq!([&paths[0], &paths[paths.len() - 1]], ["past", "after"]);
    Ok(())
}

fn a_steady_launch_makes_no_allocation_and_no_fence<S: Space>(space: &S) -> Result<()> {
    let n = 3000;
    let (mut a, mut b) = (View::<f64, 1, S>::zeros(space, "a", [n])?, View::<f64, 1, S>::zeros(space, "b", [n])?);
    let mut grid = View::<f64, 2, S>::zeros(space, "grid", [40, 40])?;
    let mut total = View::<f64, 0, S>::zeros(space, "total", [])?;
    let mut graph = space.record("graph", || {
        space.parallel_reduce_into("total", 0..n, Sum, &mut total, kernel!(|i| a[i]))?;
        b.fill(1.0)
    })?;
    let mut step = || {
        space.parallel_for("line", 0..n, kernel!(|i| a[i] += 1.0))?;
        space.parallel_for("box", [0..40, 0..40], kernel!(|[i, j]| grid[[i, j]] = a[i + j]))?;
        space.parallel_for("teams", League::new(0..4), kernel!(|i| b[i] = thread_reduce(0..n, Sum, |k| a[k])))?;
        space.parallel_reduce("sum", 0..n, Sum, kernel!(|i| a[i]))?;
        space.parallel_reduce_into("keep", 0..n, Sum, &mut total, kernel!(|i| a[i]))?;
        space.parallel_scan("prefix", 0..n, Sum, Scan::Inclusive, &mut b, kernel!(|i| a[i]))?;
        deep_copy(&mut b, &a)?;
        graph.replay((&a, &mut b, &mut total))
    };
    step()?;
    let kinds = Vec::from_iter(heard(|| (0..5).try_for_each(|_| step()))?.into_iter().map(|event| event.0));
    let one = [[Kind::Kernel; 3].as_slice(), &[Kind::Reduction; 2], &[Kind::Scan, Kind::Copy, Kind::Replay]].concat();
    assert_eq!(kinds, one.repeat(5));
    Ok(())
}

fn a_dropped_subscription_hears_nothing<S: Space>(space: &S) -> Result<()> {
    let log = new_log();
    let subscription = profile::subscribe(log.clone());
    let open = region("open");
    drop(subscription);
    nothing(space, "unheard")?;
    drop(open);
    assert_eq!(*log.begun.lock().unwrap(), [(Kind::Region, "open".to_owned(), 0)]);
    assert!(log.open.lock().unwrap().is_empty());
    Ok(())
}

fn a_subscriber_that_panics_interrupts_nothing<S: Space>(space: &S) -> Result<()> {
    struct Panics(ThreadId);
    impl Subscriber for Panics {
        fn begin(&self, event: &Event) {
            if event.thread.id() == self.0 {
                std::panic::resume_unwind(Box::new(()));
            }
        }

        fn end(&self, event: &Event, _: Instant) {
            self.begin(event);
        }
    }
    let _subscription = profile::subscribe(Arc::new(Panics(thread::current().id())));
    let x = View::<u32, 1, S>::from_slice(space, "x", &[1, 2, 3])?;
    assert_eq!(space.parallel_reduce("sum", 0..3, Sum, kernel!(|i| x[i]))?, 6);
    assert_eq!(x.to_vec()?, [1, 2, 3]);
    Ok(())
}
