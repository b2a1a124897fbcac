//! The test suite that every Granum backend passes.
//!
//! A backend instantiates it from the `main` of a test target with `harness = false`:
//!
//! ```no_run
//! granum_conformance::main(granum_conformance::trials("host", || Ok(granum_core::Host)));
//! ```
//!
//! The groups are ordered so that a new backend can come up one step at a time.

extern crate granum_core as granum;

use granum::{ErrorKind, Result, Space};
pub use libtest_mimic::Trial;
pub use support::assert_refused;

/// A test with its name.
pub type Case<S> = (&'static str, fn(&S) -> Result<()>);

/// Lists the generic tests of a module as `cases::<S>()`.
macro_rules! cases {
    ($($name:ident),* $(,)?) => {
        pub(crate) fn cases<S: granum::Space>() -> Vec<$crate::Case<S>> {
            vec![$((concat!(module_path!(), "::", stringify!($name)), $name::<S>)),*]
        }
    };
}

mod algorithms;
mod atomics;
pub mod child;
mod column_major;
mod compactions;
mod copies;
mod edge_cases;
mod faults;
mod graphs;
mod interop;
mod language;
mod large;
mod launches;
mod math;
mod partitions;
mod pointwise;
mod profile;
mod properties;
mod random_distributions;
mod random_streams;
mod reducers;
mod rows;
mod scans;
mod shared_outputs;
mod sorting;
mod support;
mod teams;
mod views;

/// The tests that are quick in any build.
pub fn cases<S: Space>() -> Vec<Case<S>> {
    let groups = [
        views::cases(),
        copies::cases(),
        properties::cases(),
        launches::cases(),
        reducers::cases(),
        language::cases(),
        math::cases(),
        faults::cases(),
        edge_cases::cases(),
        random_streams::cases(),
        random_distributions::cases(),
        teams::cases(),
        graphs::cases(),
        profile::cases(),
        interop::cases(),
        sorting::cases(),
        atomics::cases(),
        shared_outputs::cases(),
        partitions::cases(),
        pointwise::cases(),
        rows::cases(),
        column_major::cases(),
        scans::cases(),
        compactions::cases(),
        algorithms::cases(),
    ];
    groups.concat()
}

/// The tests that are quick only in a release build.
pub fn large_cases<S: Space>() -> Vec<Case<S>> {
    large::cases()
}

/// The whole suite for the backend called `name`. Each test gets a space of its own from `make`.
///
/// The group `large`, with up to 2^32 iterations and 4 GiB in a test, is skipped in debug builds.
pub fn trials<S: Space>(name: &str, make: fn() -> Result<S>) -> Vec<Trial> {
    let mut trials = trials_of(name, make, [cases(), large_cases()].concat());
    let outlives = move || make().and_then(edge_cases::a_view_outlives_its_space);
    trials.push(trial(name, "edge_cases::a_view_outlives_its_space", trials[0].has_ignored_flag(), outlives));
    if cfg!(debug_assertions) { skip_large(trials) } else { trials }
}

/// Marks the group `large` as skipped.
pub fn skip_large(trials: Vec<Trial>) -> Vec<Trial> {
    let skip = |trial: Trial| if trial.name().contains("::large::") { trial.with_ignored_flag(true) } else { trial };
    trials.into_iter().map(skip).collect()
}

/// Turns any cases into trials, which are skipped if [`is_skipped`] says so of what `make` gives.
pub fn trials_of<S: Space>(name: &str, make: fn() -> Result<S>, cases: Vec<Case<S>>) -> Vec<Trial> {
    let skipped = is_skipped(name, make());
    let run = move |test: fn(&S) -> Result<()>| make().and_then(|space| test(&space).and_then(|()| space.fence()));
    cases.into_iter().map(|(path, test)| trial(name, path, skipped, move || run(test))).collect()
}

/// Whether the tests that need `name` are skipped: it is unavailable, and `GRANUM_REQUIRE`, a list with commas, does
/// not name it.
pub fn is_skipped<T>(name: &str, found: Result<T>) -> bool {
    let required = std::env::var("GRANUM_REQUIRE").unwrap_or_default();
    let required = required.split(',').any(|listed| listed.trim().eq_ignore_ascii_case(name));
    let absent = found.err().filter(|error| !required && error.kind() == ErrorKind::Unavailable);
    absent.inspect(|reason| eprintln!("skipping the tests of {name}: {reason}")).is_some()
}

/// One test, named `group::path`.
pub fn trial(group: &str, path: &str, skipped: bool, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    let path = path.strip_prefix("granum_conformance::").unwrap_or(path);
    Trial::test(format!("{group}::{path}"), || Ok(test()?)).with_ignored_flag(skipped)
}

/// Runs trials as `cargo test` would, and exits.
pub fn main(trials: Vec<Trial>) -> ! {
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit()
}
