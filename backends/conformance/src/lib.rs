//! The test suite that every Granum backend passes.
//!
//! A backend instantiates it from a test target with `harness = false`:
//!
//! ```no_run
//! fn main() {
//!     granum_conformance::main(granum_conformance::trials("host", || Ok(granum_core::Host)));
//! }
//! ```
//!
//! The groups are ordered so that a new backend can come up one step at a time.

extern crate granum_core as granum;

use granum::{ErrorKind, Result, Space};
pub use libtest_mimic::Trial;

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

mod language;

/// The whole suite for the backend called `name`. Each test gets a space of its own from `make`.
pub fn trials<S: Space>(name: &str, make: fn() -> Result<S>) -> Vec<Trial> {
    trials_of(name, make, [language::cases()].concat())
}

/// Turns any cases into trials. If `make` finds the backend unavailable they are skipped, unless `GRANUM_REQUIRE`, a
/// list with commas, names it: then they fail.
pub fn trials_of<S: Space>(name: &str, make: fn() -> Result<S>, cases: Vec<Case<S>>) -> Vec<Trial> {
    let required = std::env::var("GRANUM_REQUIRE").unwrap_or_default();
    let required = required.split(',').any(|listed| listed.trim().eq_ignore_ascii_case(name));
    let absent = make().err().filter(|error| !required && error.kind() == ErrorKind::Unavailable);
    if let Some(reason) = &absent {
        eprintln!("skipping the tests of {name}: {reason}");
    }
    let trial = |(path, test): Case<S>| {
        let path = path.strip_prefix("granum_conformance::").unwrap_or(path);
        let run = move || Ok(make().and_then(|space| test(&space).and_then(|()| space.fence()))?);
        Trial::test(format!("{name}::{path}"), run).with_ignored_flag(absent.is_some())
    };
    cases.into_iter().map(trial).collect()
}

/// Runs trials as `cargo test` would, and exits.
pub fn main(trials: Vec<Trial>) -> ! {
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit()
}
