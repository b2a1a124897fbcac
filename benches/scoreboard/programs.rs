//! The C++ and CUDA peers: embedded as source, compiled on first use, and run as child processes.

use std::fmt::{self, Display};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::backend::Backend;
use crate::report::PeerTime;
use crate::timing::settle;

/// The settings of this module, for `--help`.
pub(crate) const ENVIRONMENT_HELP: &str = "\
Environment:
  GRANUM_PEER_DIR   Where compiled peers are kept [default: a private folder in the temporary directory]
  GRANUM_PEER_ARCH  The GPU architecture that nvcc compiles for, such as sm_90 [default: native]";

/// Pairs paths below `benches/baselines` with those files' text.
macro_rules! sources {
    ($($path:literal),+ $(,)?) => {
        &[$(($path, include_str!(concat!("../baselines/", $path)))),+]
    };
}

/// The source of a peer program, and how to compile it.
pub(crate) struct Program {
    /// The peer that is shown as absent when there is no compiler.
    pub(crate) peer: &'static str,
    /// The compiler's command.
    pub(crate) compiler: &'static str,
    flags: &'static [&'static str],
    /// Flags that are no part of the executable's name, so that one machine can compile for another.
    target_flags: fn() -> Vec<String>,
    /// What an executable is tied to, beyond its source and `flags`.
    machine: fn() -> String,
    /// Paths and texts. The first is compiled, and includes the others.
    sources: &'static [(&'static str, &'static str)],
}

const OPENMP: Program = Program {
    peer: "openmp",
    compiler: "g++",
    flags: &["-std=c++17", "-O3", "-march=native", "-fno-math-errno", "-fopenmp"],
    target_flags: Vec::new,
    machine: processor_features,
    sources: sources!["openmp.cpp", "harness.hpp", "problems.hpp", "random.hpp"],
};

const CUDA: Program = Program {
    peer: "hand-cuda",
    compiler: "nvcc",
    flags: &["-std=c++17", "-O3", "-l:libcurand.so.10", "-l:libcusparse.so.12"],
    target_flags: || vec![format!("-arch={}", env::var("GRANUM_PEER_ARCH").as_deref().unwrap_or("native"))],
    machine: String::new,
    sources: sources![
        "cuda/main.cu",
        "cuda/grids.cuh",
        "cuda/histogram.cuh",
        "cuda/lattice.cuh",
        "cuda/matrices.cuh",
        "cuda/nbody.cuh",
        "cuda/random.cuh",
        "cuda/runtime.cuh",
        "cuda/support.cuh",
        "cuda/vectors.cuh",
        "harness.hpp",
        "problems.hpp",
        "random.hpp",
    ],
};

impl Program {
    /// Every peer program.
    pub(crate) const ALL: [Self; 2] = [OPENMP, CUDA];

    /// The program that competes with `backend`.
    pub(crate) fn of(backend: Backend) -> Option<Self> {
        match backend {
            Backend::Serial => None,
            Backend::Rayon => Some(OPENMP),
            Backend::Cuda(_) => Some(CUDA),
        }
    }

    /// The executable of an earlier build, or else of a new one.
    pub(crate) fn reuse_or_build(&self) -> Result<Option<Executable>> {
        let path = folder()?.join(self.file_name());
        if path.is_file() { Ok(Some(Executable(path))) } else { self.build() }
    }

    /// Compiles the program, or returns `None` if its compiler is absent.
    pub(crate) fn build(&self) -> Result<Option<Executable>> {
        let (folder, name) = (folder()?, self.file_name());
        let scratch = tempfile::tempdir_in(&folder).with_context(|| format!("cannot write to {}", folder.display()))?;
        for (path, text) in self.sources {
            let path = scratch.path().join(path);
            fs::create_dir_all(path.parent().unwrap_or(scratch.path()))?;
            fs::write(path, text)?;
        }

        let built = scratch.path().join(&name);
        let mut command = Command::new(self.compiler);
        command.args(self.flags).args((self.target_flags)());
        command.arg(scratch.path().join(self.sources[0].0)).arg("-o").arg(&built);
        match command.output() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            output => stdout_of(output).with_context(|| format!("{} cannot compile the peers", self.compiler))?,
        };

        // Renaming is atomic, so a concurrent run never starts half an executable.
        let path = folder.join(name);
        fs::rename(built, &path)?;
        Ok(Some(Executable(path)))
    }

    fn file_name(&self) -> String {
        let machine = (self.machine)();
        let sources = self.sources.iter().flat_map(|(path, text)| [path, text]);
        let mut hash = Sha256::new();
        for part in sources.chain(self.flags).chain([&machine.as_str()]) {
            hash.update(part);
            hash.update([0]);
        }
        let digits: String = hash.finalize().iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        format!("{}-{digits}{}", self.peer, env::consts::EXE_SUFFIX)
    }
}

/// A compiled peer program.
pub(crate) struct Executable(PathBuf);

impl Executable {
    /// Runs a workload of side `n` to the program's end, on the threads or the device that `backend` uses.
    pub(crate) fn run(&self, workload: &str, n: usize, backend: Backend) -> Result<Vec<PeerTime>> {
        let mut command = Command::new(&self.0);
        command.arg(workload).arg(n.to_string());
        match backend {
            Backend::Cuda(ordinal) => command.env("PEER_DEVICE", ordinal.to_string()),
            Backend::Serial | Backend::Rayon => {
                command.env("OMP_NUM_THREADS", rayon::current_num_threads().to_string())
            }
        };
        settle();
        let lines = stdout_of(command.output()).with_context(|| format!("the peer {self} failed"))?;
        let parse = |line: &str| {
            let (peer, micros) = line.split_once(',')?;
            Some(PeerTime { peer: peer.to_owned(), micros: Some(micros.parse().ok()?) })
        };
        lines.lines().map(|line| parse(line).with_context(|| format!("the peer {self} printed {line:?}"))).collect()
    }
}

impl Display for Executable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(formatter)
    }
}

/// What a command printed, if it succeeded.
fn stdout_of(output: std::io::Result<Output>) -> Result<String> {
    let output = output?;
    ensure!(output.status.success(), "{}\n{}", output.status, String::from_utf8_lossy(&output.stderr).trim_end());
    Ok(String::from_utf8(output.stdout)?)
}

/// What `-march=native` stands for here. A peer built for another processor would be slow or would not run.
fn processor_features() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    info.lines().find(|line| line.starts_with("flags") || line.starts_with("Features")).unwrap_or_default().to_owned()
}

/// The folder of the compiled peers, created if need be.
fn folder() -> Result<PathBuf> {
    let Some(chosen) = env::var_os("GRANUM_PEER_DIR").filter(|folder| !folder.is_empty()) else {
        return private_folder(&env::temp_dir());
    };
    fs::create_dir_all(&chosen).with_context(|| format!("cannot create GRANUM_PEER_DIR, {}", chosen.display()))?;
    Ok(chosen.into())
}

/// A folder in `parent` in which no other user can have planted an executable.
#[cfg(unix)]
fn private_folder(parent: &Path) -> Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    let user = tempfile::tempfile_in(parent)?.metadata()?.uid();
    let folder = parent.join(format!("granum-peers-{user}"));
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
    created.with_context(|| format!("cannot create {}", folder.display()))?;
    let metadata = fs::symlink_metadata(&folder)?;
    ensure!(
        metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o077 == 0,
        "{} is not private to this user: remove it, or set GRANUM_PEER_DIR to another folder",
        folder.display()
    );
    Ok(folder)
}

/// A folder in `parent`, which on this platform is the user's own.
#[cfg(not(unix))]
fn private_folder(parent: &Path) -> Result<PathBuf> {
    let folder = parent.join("granum-peers");
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}
