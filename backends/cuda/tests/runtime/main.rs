//! Memory, transfers, instances, threads and dropping on a GPU.
//!
//! The tests run one at a time, since some fill or measure the GPU's memory. `GRANUM_TEST_PERCENT` sets the length of
//! the endurance tests, as a part of their full length; the default is 2.

extern crate granum_core as granum;

use granum::prelude::*;
use granum::{OwnedView, Result, View};
use granum_conformance::child;
use granum_cuda::Cuda;

/// Lists the tests of a module as `cases()`.
macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        pub(crate) fn cases() -> Vec<granum_conformance::Case<Cuda>> {
            vec![$((concat!(module_path!(), "::", stringify!($name)), $name)),*]
        }
    };
}

mod dropping;
mod endurance;
mod instances;
mod memory;

type Line = View<u64, 1, Cuda>;

fn main() -> Result<()> {
    if let Some(ending) = child::role() {
        return dropping::end(&ending);
    }
    let cases = [memory::cases(), instances::cases(), dropping::cases(), endurance::cases()].concat();
    let mut trials = granum_conformance::trials_of("cuda", || Cuda::new(0), cases);
    let alone = trials[0].has_ignored_flag() || Cuda::new(1).is_err();
    trials.push(granum_conformance::trial("cuda", "runtime::instances::two_gpus", alone, instances::two_gpus));
    let arguments = libtest_mimic::Arguments { test_threads: Some(1), ..libtest_mimic::Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit()
}

/// The length of a test whose full length is `full`.
fn length(full: u64) -> u64 {
    let percent = std::env::var("GRANUM_TEST_PERCENT");
    let percent = percent.map_or(2, |text| text.trim().parse().expect("GRANUM_TEST_PERCENT is a whole number"));
    (full * percent).div_ceil(100).max(1)
}

fn zeros(space: &Cuda, len: usize) -> Result<OwnedView<u64, 1, Cuda>> {
    Line::zeros(space, "line", [len])
}

fn add(space: &Cuda, view: &mut Line, amount: u64) -> Result<()> {
    space.parallel_for("add", 0..view.len(), kernel!(|i| view[i] += amount))
}

/// Queues enough work on `view` to keep the GPU behind the host, and adds 100 to each element.
fn keep_busy(space: &Cuda, view: &mut Line) -> Result<()> {
    (0..100).try_for_each(|_| add(space, view, 1))
}

/// The length of a view whose launches take far longer than queueing them.
const HEAVY: usize = 1 << 23;

#[track_caller]
fn assert_all(space: &Cuda, view: &Line, value: u64) -> Result<()> {
    assert_eq!(
        space.parallel_reduce("range", 0..view.len(), (Min, Max), kernel!(|i| (view[i], view[i])))?,
        (value, value)
    );
    Ok(())
}

/// Runs `work` with each number below `count`, on a thread of its own.
fn on_threads(count: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    std::thread::scope(|scope| {
        let work = &work;
        let threads = Vec::from_iter((0..count).map(|number| scope.spawn(move || work(number))));
        threads.into_iter().try_for_each(|thread| thread.join().expect("the thread does not panic"))
    })
}
