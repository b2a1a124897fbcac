//! Granum beside its peers, on the backend that `GRANUM_BACKEND` names.
//!
//! `cargo bench --bench scoreboard -- [--csv] [--size N] [WORKLOAD...]`
//!
//! To add a row, list it in its family's module under `workloads`, and under the same name in the `main` of each peer
//! program in `benches/baselines` that can run it.

#![forbid(unsafe_code)]

mod backend;
#[path = "../baselines/mod.rs"]
mod baselines;
mod check;
mod inputs;
mod programs;
mod report;
mod timing;
mod workload;
mod workloads;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use granum::prelude::*;

use crate::backend::Backend;
use crate::programs::{Executable, Program};
use crate::report::{Format, PeerTime, Report, Row};
use crate::workload::Workload;

/// Times Granum beside its peers on the backend that GRANUM_BACKEND names, and checks every result.
#[derive(Parser)]
#[command(name = "scoreboard", after_help = programs::ENVIRONMENT_HELP)]
struct Options {
    /// Print comma-separated rows, and the summary on standard error
    #[arg(long)]
    csv: bool,
    /// The number of elements; grids take its root, and rows with a size in their name ignore it
    #[arg(long, value_name = "N")]
    size: Option<NonZeroUsize>,
    /// Only compile the C++ and CUDA peers, and print their paths
    #[arg(long)]
    build_peers: bool,
    /// Passed by `cargo bench`
    #[arg(long = "bench", hide = true)]
    _bench: bool,
    /// The rows to run [default: all]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<String>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let outcome = if options.build_peers { build_peers() } else { score(&options) };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn build_peers() -> Result<()> {
    for program in Program::ALL {
        match program.build()? {
            Some(executable) => writeln!(io::stdout(), "{}: {executable}", program.peer)?,
            None => writeln!(io::stdout(), "{}: absent, {} is not on the PATH", program.peer, program.compiler)?,
        }
    }
    Ok(())
}

fn score(options: &Options) -> Result<()> {
    let workloads = workloads::select(&options.workloads)?;
    let space = AnySpace::from_env()?;
    let backend = Backend::from_name(space.name())?;
    let program = match Program::of(backend) {
        Some(program) => Some((program.peer, program.reuse_or_build()?)),
        None => None,
    };

    let mut report = Report::start(if options.csv { Format::Csv } else { Format::Table }, space.name())?;
    for workload in &workloads {
        let sides = workload.sizes.sides(backend, options.size);
        if sides.is_empty() && !options.workloads.is_empty() {
            eprintln!("{} does not run on {}", workload.name, space.name());
        }
        for n in sides {
            let size = workload.sizes.elements(n);
            let context = || format!("{} at size {size}", workload.name);
            let granum = (workload.granum)(&space, n).context("Granum").with_context(context)?;
            let peers = time_peers(workload, n, backend, program.as_ref()).with_context(context)?;
            report.add(&Row { workload: workload.name, size, granum, peers })?;
        }
    }
    Ok(report.finish()?)
}

/// Times the peers one after another. A peer program has exited before anything else is timed.
fn time_peers(
    workload: &Workload,
    n: usize,
    backend: Backend,
    program: Option<&(&str, Option<Executable>)>,
) -> Result<Vec<PeerTime>> {
    let mut times = match program {
        Some((_, Some(executable))) => executable.run(workload.name, n, backend)?,
        Some(&(peer, None)) => vec![PeerTime { peer: peer.to_owned(), micros: None }],
        None => Vec::new(),
    };
    for peer in workload.peers.iter().filter(|peer| peer.backend == backend) {
        times.push(PeerTime { peer: peer.name.to_owned(), micros: Some((peer.time)(n).context(peer.name)?) });
    }
    Ok(times)
}
