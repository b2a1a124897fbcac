//! A small kernel, from its launch to its machine code. `builds` also runs this in a debug build.

use std::time::Instant;

use granum::prelude::*;
use granum::{Result, View};
use granum_cuda::offline::{Cache, Checks, Compiler, Nvrtc, Recording};

use crate::support::{compiler, cpu_ms, median, row};

/// Lowers, prints and compiles, as a first launch does.
fn first_launch(compiler: &Compiler) -> Result<()> {
    let sources = Recording::sources(Checks::Shared, |space| {
        let (a, x) = (0.4, View::<f64, 1, Recording>::zeros(space, "x", [1 << 24])?);
        let mut y = View::<f64, 1, Recording>::zeros(space, "y", [1 << 24])?;
        space.parallel_for("axpy", 0..y.len(), kernel!(|i| y[i] += a * x[i]))
    })?;
    compiler.kernel(&sources[0]).map(drop)
}

/// `suffix` ends the names of the rows.
pub(crate) fn run(suffix: &str, cache: &std::path::Path) -> Result<()> {
    let cold = compiler()?;
    // The first compilation of a process also sets NVRTC up.
    row(&format!("first{suffix}_ms"), cpu_ms(1, || first_launch(&cold))?);
    row(&format!("cold{suffix}_ms"), cpu_ms(9, || first_launch(&cold))?);
    let cached = cold.with_cache(Some(Cache::new(cache, 1 << 24)));
    first_launch(&cached)?;
    let compilations = Nvrtc::compilations();
    let wall_ms = || {
        let start = Instant::now();
        first_launch(&cached).map(|()| start.elapsed().as_secs_f64() * 1e3)
    };
    row(&format!("cached{suffix}_ms"), median(21, wall_ms)?);
    assert_eq!(Nvrtc::compilations(), compilations, "the cache missed");
    Ok(())
}
