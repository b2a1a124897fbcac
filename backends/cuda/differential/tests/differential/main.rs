//! Runs random kernels as plain Rust, as Granum's host code and as its generated CUDA code, and compares every bit and
//! every fault. The generated code runs on the emulator, and on a GPU if there is one.
//!
//! A test is named after its seed, so `GRANUM_DIFFERENTIAL_SEED=N GRANUM_DIFFERENTIAL_KERNELS=1` builds it alone.
//! `CARGO_PROFILE_DEV_DEBUG_ASSERTIONS=false CARGO_PROFILE_DEV_OVERFLOW_CHECKS=false` tests wrapping arithmetic.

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
