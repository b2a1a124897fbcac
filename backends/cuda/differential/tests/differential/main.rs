//! Runs random kernels as plain Rust, as Granum's host code and as its generated CUDA code, and compares every bit and
//! every fault. The generated code runs on the emulator, and on a GPU if there is one.
//!
//! These variables are read when the test is built:
//!
//! | Variable | Default | Meaning |
//! |---|---|---|
//! | `GRANUM_DIFFERENTIAL_KERNELS` | 200 | how many kernels to generate |
//! | `GRANUM_DIFFERENTIAL_SEED` | 0 | the seed of the first; the others count up from it |
//!
//! A test is named after its seed, so a count of 1 and that seed build it alone. A difference is reported with the
//! kernel's text, the input and both results.
//!
//! # A long run on a GPU
//!
//! Build in parts, since rustc's memory grows with the count. The last three parts here test wrapping arithmetic in
//! place of overflow faults.
//!
//! ```sh
//! export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=0 GRANUM_DIFFERENTIAL_KERNELS=500 GRANUM_REQUIRE=cuda
//! for part in 0 1 2 3 4 5 6 7 8 9; do
//!     if [ $part = 7 ]; then export CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false CARGO_PROFILE_DEV_OVERFLOW_CHECKS=false; fi
//!     GRANUM_DIFFERENTIAL_SEED=$((500 * part)) cargo test -p granum-differential -- cuda:: || break
//! done
//! ```
//!
//! To build on another machine, pass `--no-run`, copy each executable that Cargo names, and run it with the argument
//! `cuda::`. It needs only the driver and NVRTC, and compiles on every core. Its last line counts what agreed.

extern crate granum_core as granum;

#[macro_use]
mod program;

mod compare;
#[path = "../../../tests/emulator/mod.rs"]
mod emulator;
mod inputs;
mod regressions;
mod support;
#[path = "../../values.rs"]
mod values;

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all, reason = "random code")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/generated.rs"));
}

use granum_conformance::trials_of;
use granum_cuda::Cuda;
use program::AnyDevice;

fn main() {
    let cases = [regressions::CASES, &generated::PARTS.concat()].concat();
    let mut trials = trials_of("emulated", || emulator::Emulated::new().map(AnyDevice::of), cases.clone());
    trials.extend(trials_of("cuda", || Cuda::new(0).map(AnyDevice::of), cases));
    compare::silence_expected_panics();
    let conclusion = libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials);
    eprintln!("{}", compare::tally());
    conclusion.exit()
}
