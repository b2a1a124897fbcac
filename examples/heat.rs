//! A hot square plate cools through its edges. The source and the result are the same on every backend.
//!
//! ```text
//! cargo run --release --example heat -- [--size N] [--steps K] [--png FILE] [--raw FILE]
//! ```
//!
//! `GRANUM_BACKEND` picks the backend: `serial`, `rayon` or `cuda`. The `heat` in `distributed/` uses this kernel too.

#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::io::BufWriter;
use std::mem;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use clap::Parser;
use granum::prelude::*;
use indicatif::ProgressBar;

/// A GPU queues its launches, so the progress bar waits for it this often.
const STEPS_PER_UPDATE: u64 = 50;

/// Simulates heat diffusion on a square grid whose border is held at 0 and whose interior starts at 1.
#[derive(Parser)]
pub(crate) struct Options {
    /// The number of cells along each side
    #[arg(long, value_name = "N", default_value_t = 2048)]
    pub(crate) size: usize,
    /// The number of time steps
    #[arg(long, value_name = "K", default_value_t = 200)]
    pub(crate) steps: u64,
    /// Save the final temperatures as an image
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    /// Save them as little-endian 64-bit floats, row by row
    #[arg(long, value_name = "FILE")]
    raw: Option<PathBuf>,
}

fn main() -> ExitCode {
    if let Err(error) = run(&Options::parse()) {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(options: &Options) -> anyhow::Result<()> {
    let n = options.size;
    let space = AnySpace::from_env()?;
    println!("backend {}", space.name());

    let mut plate = View::<f64, 2>::zeros(&space, "plate", [n, n])?;
    space.parallel_for("heat up", [interior(n), interior(n)], kernel!(|[i, j]| plate[[i, j]] = 1.0))?;
    let elapsed = simulate(&space, &mut plate, options.steps)?;
    report(&space, &plate, options, elapsed)
}

/// Prints the speed and the total, and saves the final temperatures.
pub(crate) fn report<S: Space>(
    space: &S,
    plate: &View<f64, 2, S>,
    options: &Options,
    elapsed: Duration,
) -> anyhow::Result<()> {
    let n = options.size;
    // A step reads and writes each interior cell once.
    let bytes = (2 * size_of::<f64>() * interior(n).len().pow(2)) as f64 * options.steps as f64;
    println!("bandwidth {:.1} GB/s", bytes / elapsed.as_nanos().max(1) as f64);
    let total = space.parallel_reduce("total", [0..n, 0..n], Sum, kernel!(|[i, j]| plate[[i, j]]))?;
    println!("total {total:?}");

    if let Some(path) = &options.png {
        save_png(plate, path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    if let Some(path) = &options.raw {
        let bytes: Vec<u8> = plate.to_vec()?.into_iter().flat_map(f64::to_le_bytes).collect();
        fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// The indices between the two borders of an axis of length `n`.
pub(crate) fn interior(n: usize) -> Range<usize> {
    1..n.max(2) - 1
}

/// Sets each of the `cells` of `next` to the mean of that cell and its four neighbours in `now`.
pub(crate) fn step<S: Space>(
    space: &S,
    cells: [Range<usize>; 2],
    now: &View<f64, 2, S>,
    next: &mut View<f64, 2, S>,
) -> granum::Result<()> {
    space.parallel_for(
        "diffuse",
        cells,
        kernel!(|[i, j]| {
            next[[i, j]] = 0.2 * (now[[i, j]] + now[[i - 1, j]] + now[[i + 1, j]] + now[[i, j - 1]] + now[[i, j + 1]]);
        }),
    )
}

/// Advances `plate` by `steps` steps, and returns the time that they took.
fn simulate<S: Space>(space: &S, plate: &mut OwnedView<f64, 2, S>, steps: u64) -> granum::Result<Duration> {
    let mut next = View::<f64, 2>::zeros(space, "next", plate.extents())?;
    let cells = plate.extents().map(interior);
    // A GPU compiles a kernel at its first launch, which this step keeps off the clock. Its result is overwritten.
    step(space, cells.clone(), plate, &mut next)?;
    space.fence()?;

    let progress = ProgressBar::new(steps);
    let start = Instant::now();
    for done in 1..=steps {
        step(space, cells.clone(), plate, &mut next)?;
        mem::swap(plate, &mut next);
        if done % STEPS_PER_UPDATE == 0 || done == steps {
            space.fence()?;
            progress.set_position(done);
        }
    }
    let elapsed = start.elapsed();
    progress.finish_and_clear();
    Ok(elapsed)
}

/// Saves `plate` with one pixel for each cell.
fn save_png<S: Space>(plate: &View<f64, 2, S>, path: &Path) -> anyhow::Result<()> {
    let [height, width] = plate.extents();
    ensure!(height > 0 && width > 0, "an image needs a size of at least 1");
    let pixels: Vec<u8> = plate.to_vec()?.into_iter().flat_map(colour).collect();

    let mut encoder = png::Encoder::new(BufWriter::new(File::create(path)?), width.try_into()?, height.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}

/// Maps temperatures from 0 to 1 to black, red, yellow and white.
fn colour(temperature: f64) -> [u8; 3] {
    [0.0, 1.0, 2.0].map(|onset| (255.0 * (3.0 * temperature - onset).clamp(0.0, 1.0)).round() as u8)
}
