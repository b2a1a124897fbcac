//! Programs built as a user builds them: in a crate outside the workspace, under `forbid(unsafe_code)`.

mod outside;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use granum::{AnySpace, Result};
use granum_conformance::child::Ended;
use granum_conformance::{is_skipped, trial};

/// The sample with each of its spaces.
static SAMPLES: LazyLock<PathBuf> = LazyLock::new(|| {
    let (sample, written) = (include_str!("outside/sample.rs"), "AnySpace::from_env()?;");
    assert!(sample.contains(written));
    let spaces =
        [("any", written), ("serial", "Serial::new();"), ("rayon", "Rayon::new();"), ("cuda", "Cuda::new(0)?;")];
    build("sample", true, "unwind", &spaces.map(|(name, space)| (name, sample.replace(written, space))))
});

/// A program that faults, with no optional backend and no unwinding.
static MINIMAL: LazyLock<PathBuf> =
    LazyLock::new(|| build("minimal", false, "abort", &[("fault", include_str!("outside/fault.rs").to_owned())]));

fn main() {
    let sample = |name: &'static str, skipped| {
        trial("sample", name, skipped, move || {
            run(&SAMPLES, name, "").succeeded();
            Ok(())
        })
    };
    granum_conformance::main(vec![
        sample("any", false),
        sample("serial", false),
        sample("rayon", false),
        sample("cuda", is_skipped("cuda", "cuda".parse::<AnySpace>())),
        trial("sample", "cuda_without_a_gpu_is_an_error", false, cuda_without_a_gpu_is_an_error),
        trial("minimal", "a_missing_backend_names_its_feature", false, a_missing_backend_names_its_feature),
        trial("minimal", "a_fault_prints_its_message_and_aborts", false, a_fault_prints_its_message_and_aborts),
    ]);
}

fn cuda_without_a_gpu_is_an_error() -> Result<()> {
    Ended::of(Command::new(SAMPLES.join("cuda")).env("CUDA_VISIBLE_DEVICES", "-1")).refused(&["NVIDIA driver"]);
    Ok(())
}

fn a_missing_backend_names_its_feature() -> Result<()> {
    run(&MINIMAL, "fault", "rayon").refused(&["GRANUM_BACKEND=rayon", "`rayon` feature"]);
    run(&MINIMAL, "fault", "cuda:1").refused(&["GRANUM_BACKEND=cuda:1", "`cuda` feature"]);
    Ok(())
}

fn a_fault_prints_its_message_and_aborts() -> Result<()> {
    let ended = run(&MINIMAL, "fault", "");
    assert!(!matches!(ended.code, Some(0 | 1 | 101)), "{ended:?}");
    let message = r#"kernel "overrun" failed at fault.rs:6: index [3] is outside view "x" with extents [3]"#;
    assert_eq!(ended.stderr.trim_end(), message);
    Ok(())
}

fn run(folder: &Path, program: &str, backend: &str) -> Ended {
    Ended::of(Command::new(folder.join(program)).current_dir(folder).env("GRANUM_BACKEND", backend))
}

/// Builds a crate of `programs`, and gives the folder of their executables.
fn build(name: &str, default_features: bool, panic: &str, programs: &[(&str, String)]) -> PathBuf {
    let (granum, mut files) = (outside::GRANUM, Vec::new());
    let mut manifest = format!(
        r#"dependencies.granum = {{ path = {granum:?}, default-features = {default_features} }}
lints.rust = {{ unsafe_code = "forbid", warnings = "deny" }}
profile.dev = {{ panic = "{panic}", debug = false }}
"#
    );
    for (program, source) in programs {
        manifest += &format!("[[bin]]\nname = \"{program}\"\npath = \"{program}.rs\"\n");
        files.push((format!("{program}.rs"), source.clone()));
    }
    Ended::of(&mut outside::cargo("build", name, &manifest, &files)).succeeded();
    outside::target().join("debug")
}
