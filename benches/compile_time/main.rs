//! How long Granum makes a user wait for compilers: `cargo bench --bench compile_time -- [small] [checks] [builds]`.
//!
//! Prints `name,value` lines. It needs NVRTC but no GPU. A name with `debug` is about a debug build of the Rust
//! program, except among the checks, where it is about `-G`.

mod builds;
mod checks;
mod small;
mod support;

use std::path::Path;

use anyhow::Result;
use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Arguments {
    /// What to measure; by default, everything.
    #[arg(ignore_case = true)]
    groups: Vec<Group>,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Group {
    /// A small kernel, cold and from the disk cache.
    Small,
    /// Kernels of 500 accesses, checked and unchecked.
    Checks,
    /// Cargo's builds of a user's crate.
    Builds,
}

fn main() -> Result<()> {
    let Arguments { groups, .. } = Arguments::parse();
    let wanted = |group| groups.is_empty() || groups.contains(&group);
    if wanted(Group::Small) {
        small::run("", tempfile::tempdir()?.path())?;
    }
    if wanted(Group::Checks) {
        checks::run()?;
    }
    if wanted(Group::Builds) {
        builds::run(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile_time"))?;
    }
    Ok(())
}
