//! The Rayon backend among the caller's threads and pools. A deadlock shows as a test that does not end.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Barrier, Mutex};
use std::thread;

use granum::prelude::*;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

const LEN: usize = 40_000;

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// A launch and a reduction that are long enough to be shared out.
fn check_sums(factor: usize) {
    let space = Rayon::new();
    let mut x = View::<usize, 1>::zeros(&space, "x", [LEN]).unwrap();
    space.parallel_for("scale", 0..LEN, kernel!(|i| x[i] += factor * i)).unwrap();
    assert_eq!(space.parallel_reduce("sum", 0..LEN, Sum, kernel!(|i| x[i])), Ok(factor * LEN * (LEN - 1) / 2));
}

#[test]
fn iterations_run_only_in_the_callers_pool() {
    for pool in [pool(1), pool(3), pool(2)] {
        let inside = |_, ()| pool.current_thread_index().is_some();
        assert_eq!(pool.install(|| Rayon::new().host_reduce("inside", 0..LEN, All, (), inside)), Ok(true));
    }
}

#[test]
fn slow_iterations_are_shared_out() {
    let seen = Mutex::new(HashSet::new());
    let body = |_, ()| {
        seen.lock().unwrap().insert(thread::current().id());
        // Waiting for company, unlike a fixed amount of work, does not depend on how busy the machine is.
        if seen.lock().unwrap().len() < 2 {
            thread::sleep(std::time::Duration::from_millis(1));
        }
    };
    pool(4).install(|| Rayon::new().host_for("slow", 0..LEN, (), body)).unwrap();
    assert!((2..=4).contains(&seen.into_inner().unwrap().len()));
}

#[test]
fn several_threads_launch_at_once() {
    let start = &Barrier::new(8);
    thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || {
                start.wait();
                (0..10).for_each(|round| check_sums(thread + round));
            });
        }
    });
}

#[test]
fn rayon_tasks_launch() {
    (0..16).into_par_iter().for_each(check_sums);
    for threads in [1, 2, 5] {
        pool(threads).install(|| (0..16).into_par_iter().for_each(check_sums));
    }
}

#[test]
fn iterations_launch_and_use_rayon() {
    let body = |i, ()| {
        rayon::join(|| check_sums(i), || check_sums(i + 1));
        (0..=i).into_par_iter().count()
    };
    for threads in [1, 2, 5] {
        assert_eq!(pool(threads).install(|| Rayon::new().host_reduce("outer", 0..8, Sum, (), body)), Ok(36));
    }
}

#[test]
fn a_launch_does_not_wait_for_busy_workers() {
    let (pool, all) = (pool(4), Barrier::new(4));
    pool.broadcast(|worker| {
        all.wait();
        if worker.index() == 0 {
            check_sums(1);
        }
        all.wait();
    });
}

#[test]
fn a_pool_runs_other_work_after_a_launch() {
    let (pool, all) = (pool(4), Barrier::new(4));
    pool.install(|| check_sums(1));
    assert_eq!(pool.broadcast(|_| all.wait().is_leader()).into_iter().filter(|&leader| leader).count(), 1);
}

#[test]
fn concurrent_faults_stay_with_their_launches() {
    let x = View::<u8, 1>::zeros(&Rayon::new(), "x", [LEN]).unwrap();
    let task = |k: usize| {
        let label = format!("task {k}");
        let sum = Rayon::new().parallel_reduce(&label, 0..LEN + k % 2, Sum, kernel!(|i| x[i]));
        let culprit = sum.map_err(|error| error.fault().unwrap().kernel.clone());
        assert_eq!(culprit, if k.is_multiple_of(2) { Ok(0) } else { Err(label) });
    };
    pool(4).install(|| (0..32).into_par_iter().for_each(task));
}

#[test]
fn a_panic_in_a_closure_reaches_the_caller_and_spares_the_pool() {
    pool(3).install(|| {
        let launch = || Rayon::new().host_for("panic", 0..LEN, (), |i, ()| assert!(i != LEN - 7, "unlucky"));
        assert_eq!(catch_unwind(AssertUnwindSafe(launch)).unwrap_err().downcast_ref(), Some(&"unlucky"));
        check_sums(1);
    });
}
