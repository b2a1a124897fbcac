//! The C++ and CUDA peers: embedded as source, compiled on first use, and run as child processes.

use std::fmt::{self, Display};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::backend::Backend;
use crate::results::PeerTime;
use crate::timing::settle;

/// The settings of this module, for `--help`.
pub(crate) const ENVIRONMENT_HELP: &str = "\
Environment:
  GRANUM_PEER_DIR   Where compiled peers are kept [default: a private folder in the temporary directory]
  GRANUM_PEER_ARCH  The GPU architecture that nvcc compiles for, such as sm_90 [default: native]
  Kokkos_ROOT       Where Kokkos is installed, with CUDA or OpenMP; without it, the Kokkos peers are absent
  CXXFLAGS          Compiler flags for the Kokkos peers, beyond those that Kokkos was installed with";

/// Pairs paths below `benches/baselines` with those files' text.
macro_rules! sources {
    ($($path:literal),+ $(,)?) => {
        &[$(($path, include_str!(concat!("../baselines/", $path)))),+]
    };
}

/// The source of a peer program, and how to compile it.
pub(crate) struct Program {
    /// The name of its executable.
    pub(crate) name: &'static str,
    /// The peers that are shown as absent when it cannot be built.
    pub(crate) peers: &'static [&'static str],
    /// What it takes to build it.
    pub(crate) needs: &'static str,
    builder: Builder,
    flags: &'static [&'static str],
    /// Flags that are no part of the executable's name, so that one machine can compile for another.
    target_flags: fn() -> Vec<String>,
    /// What an executable is tied to, beyond its source and `flags`.
    machine: fn() -> String,
    /// Paths and texts. The builder gets the first, which names the others.
    sources: &'static [(&'static str, &'static str)],
}

/// What turns sources into an executable.
enum Builder {
    /// The compiler with this command.
    Compiler(&'static str),
    /// CMake, with the Kokkos in `Kokkos_ROOT`.
    Kokkos,
}

const OPENMP: Program = Program {
    name: "openmp",
    peers: &["openmp"],
    needs: "g++ on the PATH",
    builder: Builder::Compiler("g++"),
    flags: &["-std=c++17", "-O3", "-march=native", "-fno-math-errno", "-fopenmp"],
    target_flags: Vec::new,
    machine: processor_features,
    sources: sources!["openmp.cpp", "harness.hpp", "problems.hpp", "random.hpp", "scans.hpp"],
};

const CUDA: Program = Program {
    name: "hand-cuda",
    peers: &["hand-cuda"],
    needs: "nvcc on the PATH",
    builder: Builder::Compiler("nvcc"),
    flags: &["-std=c++17", "-O3", "--extended-lambda", "-l:libcurand.so.10", "-l:libcusparse.so.12"],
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
        "cuda/sorting.cuh",
        "cuda/scans.cuh",
        "cuda/selections.cuh",
        "cuda/support.cuh",
        "cuda/vectors.cuh",
        "compaction.hpp",
        "harness.hpp",
        "problems.hpp",
        "random.hpp",
        "scans.hpp",
        "sorting.hpp",
    ],
};

const KOKKOS_OPENMP: Program = Program {
    name: "kokkos-openmp",
    peers: &["kokkos-plain", "kokkos-tuned"],
    needs: "cmake on the PATH, and a Kokkos with OpenMP in Kokkos_ROOT",
    builder: Builder::Kokkos,
    flags: &["-DCMAKE_BUILD_TYPE=Release", "-DPEER_SPACE=OpenMP"],
    target_flags: Vec::new,
    machine: String::new,
    sources: sources![
        "kokkos/CMakeLists.txt",
        "kokkos/algorithms.hpp",
        "kokkos/grids.hpp",
        "kokkos/main.cpp",
        "kokkos/random.hpp",
        "kokkos/solver.hpp",
        "kokkos/support.hpp",
        "kokkos/vectors.hpp",
        "compaction.hpp",
        "harness.hpp",
        "problems.hpp",
        "random.hpp",
        "scans.hpp",
        "sorting.hpp",
    ],
};

const KOKKOS_CUDA: Program = Program {
    name: "kokkos-cuda",
    needs: "cmake on the PATH, and a Kokkos with CUDA in Kokkos_ROOT",
    flags: &["-DCMAKE_BUILD_TYPE=Release", "-DPEER_SPACE=Cuda"],
    ..KOKKOS_OPENMP
};

impl Program {
    /// The programs that `names` lists, in any case, or all of them if it is empty.
    pub(crate) fn select(names: &[String]) -> Result<Vec<&'static Self>> {
        let all = &[OPENMP, CUDA, KOKKOS_OPENMP, KOKKOS_CUDA];
        let find = |name: &String| {
            let known = all.each_ref().map(|program| program.name).join(", ");
            let program = all.iter().find(|program| program.name.eq_ignore_ascii_case(name.trim()));
            program.with_context(|| format!("there is no peer program \"{name}\": choose from {known}"))
        };
        if names.is_empty() { Ok(all.iter().collect()) } else { names.iter().map(find).collect() }
    }

    /// The programs that compete with `backend`.
    pub(crate) fn of(backend: Backend) -> &'static [Self] {
        match backend {
            Backend::Serial => &[],
            Backend::Rayon => &[OPENMP, KOKKOS_OPENMP],
            Backend::Cuda(_) => &[CUDA, KOKKOS_CUDA],
        }
    }

    /// The executable of an earlier build, or else of a new one.
    pub(crate) fn reuse_or_build(&self) -> Result<Option<Executable>> {
        let path = folder()?.join(self.file_name());
        if path.is_file() { Ok(Some(Executable(path))) } else { self.build() }
    }

    /// Compiles the program, or returns `None` if something that it needs is absent.
    pub(crate) fn build(&self) -> Result<Option<Executable>> {
        let (folder, name) = (folder()?, self.file_name());
        let scratch = tempfile::tempdir_in(&folder).with_context(|| format!("cannot write to {}", folder.display()))?;
        for (path, text) in self.sources {
            let path = scratch.path().join(path);
            fs::create_dir_all(path.parent().unwrap_or(scratch.path()))?;
            fs::write(path, text)?;
        }

        let first = scratch.path().join(self.sources[0].0);
        let compiled = self.compile(&first).with_context(|| format!("cannot compile the peer program {}", self.name));
        let Some(built) = compiled? else { return Ok(None) };

        // Renaming is atomic, so a concurrent run never starts half an executable.
        let path = folder.join(name);
        fs::rename(built, &path)?;
        Ok(Some(Executable(path)))
    }

    /// Builds the executable beside `first`, the first of the sources, and gives its path.
    fn compile(&self, first: &Path) -> Result<Option<PathBuf>> {
        let built = first.with_file_name("build").join(format!("peer{}", env::consts::EXE_SUFFIX));
        let (project, output) = (first.with_file_name(""), built.with_file_name(""));
        fs::create_dir(&output)?;
        let with_flags = |tool| {
            let mut command = Command::new(tool);
            command.args(self.flags).args((self.target_flags)());
            command
        };
        let ran = match self.builder {
            Builder::Compiler(compiler) => run_tool(with_flags(compiler).arg(first).arg("-o").arg(&built))?,
            Builder::Kokkos => {
                env::var_os("Kokkos_ROOT").is_some_and(|root| !root.is_empty())
                    && run_tool(with_flags("cmake").arg("-S").arg(project).arg("-B").arg(&output))?
                    && run_tool(Command::new("cmake").arg("--build").arg(&output))?
            }
        };
        Ok((ran && built.is_file()).then_some(built))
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
        format!("{}-{digits}{}", self.name, env::consts::EXE_SUFFIX)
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

/// Runs a build tool, and tells whether it is installed.
fn run_tool(command: &mut Command) -> Result<bool> {
    match command.output() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        output => stdout_of(output).map(|_| true),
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
