//! What Cargo takes for a user's crate, with its default profiles.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::support::{cpu_seconds, row};

const GRANUM: &str = env!("CARGO_MANIFEST_DIR");
const PROGRAM: &str = include_str!("user/kernels.rs");

pub(crate) fn run(folder: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder.join("src"))?;
    // With the workspace's versions, everything has been downloaded already.
    fs::copy(Path::new(GRANUM).join("Cargo.lock"), folder.join("Cargo.lock"))?;
    let manifest = format!(
        "package = {{ name = \"user\", edition = \"2024\" }}\nworkspace = {{}}\ndependencies.granum.path = {GRANUM:?}\n"
    );
    fs::write(folder.join("Cargo.toml"), &manifest)?;
    for (name, profile) in [("debug", "dev"), ("release", "release")] {
        // An edit that moves every line makes rustc compile every kernel again.
        for (lines, build) in ["clean", "rebuild"].into_iter().enumerate() {
            fs::write(folder.join("src/main.rs"), "\n".repeat(lines) + PROGRAM)?;
            let (wall, cpu) = (Instant::now(), cpu_seconds());
            cargo(folder, &["build", "--profile", profile])?;
            row(&format!("{build}_{name}_s"), wall.elapsed().as_secs_f64());
            row(&format!("{build}_{name}_cpu_s"), cpu_seconds() - cpu);
        }
    }

    let (cuda, here) = (Path::new(GRANUM).join("backends/cuda"), Path::new(GRANUM).join("benches/compile_time"));
    fs::write(
        folder.join("Cargo.toml"),
        format!("{manifest}dependencies.granum-cuda.path = {cuda:?}\ndependencies.libc = \"0.2\"\n"),
    )?;
    for (from, to) in [("user/small.rs", "main.rs"), ("small.rs", "small.rs"), ("support.rs", "support.rs")] {
        fs::write(folder.join("src").join(to), fs::read(here.join(from))?)?;
    }
    cargo(folder, &["run"])?;
    Ok(fs::remove_dir_all(folder)?)
}

fn cargo(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments).args(["--quiet", "--offline", "--target-dir", "target"]).env_remove("CARGO_INCREMENTAL");
    ensure!(command.current_dir(folder).status()?.success(), "{command:?} failed");
    Ok(())
}
