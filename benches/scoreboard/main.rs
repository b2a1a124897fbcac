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
mod figures;
mod inputs;
mod programs;
mod report;
mod results;
mod timing;
mod workload;
mod workloads;

use std::fs;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use granum::prelude::*;

use crate::backend::Backend;
use crate::programs::{Executable, Program};
use crate::report::{Format, Report};
use crate::results::{PeerTime, Row};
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
    /// Only compile these peer programs, or all of them, and print their paths
    #[arg(long, value_name = "PROGRAM", num_args = 0..)]
    build_peers: Option<Vec<String>>,
    /// Run nothing, and print the saved output of --csv as a Markdown table, and its summary on standard error
    #[arg(long, value_name = "CSV", conflicts_with_all = ["csv", "size", "build_peers", "workloads"])]
    table: Option<PathBuf>,
    /// With --table, also draw Granum's speed-up over each peer into this file
    #[arg(long, value_name = "SVG", requires = "table")]
    chart: Option<PathBuf>,
    /// Passed by `cargo bench`
    #[arg(long = "bench", hide = true)]
    _bench: bool,
    /// The rows to run [default: all]
    #[arg(value_name = "WORKLOAD")]
    workloads: Vec<String>,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let outcome = match (&options.build_peers, &options.table) {
        (Some(names), _) => build_peers(names),
        (_, Some(csv)) => present(csv, options.chart.as_deref()),
        _ => score(&options),
    };
    if let Err(error) = outcome {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn build_peers(names: &[String]) -> Result<()> {
    for program in Program::select(names)? {
        match program.build()? {
            Some(executable) => writeln!(io::stdout(), "{}: {executable}", program.name)?,
            None => writeln!(io::stdout(), "{}: absent, it needs {}", program.name, program.needs)?,
        }
    }
    Ok(())
}

fn present(csv: &Path, chart: Option<&Path>) -> Result<()> {
    let read = || results::parse(&fs::read_to_string(csv)?);
    let rows = read().with_context(|| format!("cannot read {}", csv.display()))?;
    if let Some(chart) = chart {
        fs::write(chart, figures::chart(&rows)?).with_context(|| format!("cannot write {}", chart.display()))?;
    }
    write!(io::stdout(), "{}", figures::table(&rows))?;
    Ok(report::summarise(&rows, &mut io::stderr())?)
}

fn score(options: &Options) -> Result<()> {
    let workloads = workloads::select(&options.workloads)?;
    let space = AnySpace::from_env()?;
    let backend = Backend::from_name(space.name())?;
    let programs = Program::of(backend).iter().map(|program| Ok((program, program.reuse_or_build()?)));
    let programs = programs.collect::<Result<Vec<_>>>()?;

    let mut report = Report::start(if options.csv { Format::Csv } else { Format::Table })?;
    for workload in &workloads {
        let sides = workload.sizes.sides(backend, options.size);
        if sides.is_empty() && !options.workloads.is_empty() {
            eprintln!("{} does not run on {}", workload.name, space.name());
        }
        for n in sides {
            let size = workload.sizes.elements(n);
            let context = || format!("{} at size {size}", workload.name);
            let granum = (workload.granum)(&space, n).context("Granum").with_context(context)?;
            let peers = time_peers(workload, n, backend, &programs).with_context(context)?;
            report.add(Row {
                workload: workload.name.to_owned(),
                size,
                backend: space.name().to_owned(),
                granum,
                peers,
            })?;
        }
    }
    Ok(report.finish()?)
}

/// Times the peers one after another. A peer program has exited before anything else is timed.
fn time_peers(
    workload: &Workload,
    n: usize,
    backend: Backend,
    programs: &[(&Program, Option<Executable>)],
) -> Result<Vec<PeerTime>> {
    let mut times = Vec::new();
    for (program, executable) in programs {
        match executable {
            Some(executable) => times.extend(executable.run(workload.name, n, backend)?),
            None => times.extend(program.peers.iter().map(|&peer| PeerTime { peer: peer.to_owned(), micros: None })),
        }
    }
    for peer in workload.peers.iter().filter(|peer| peer.backend == backend) {
        times.push(PeerTime { peer: peer.name.to_owned(), micros: Some((peer.time)(n).context(peer.name)?) });
    }
    Ok(times)
}
