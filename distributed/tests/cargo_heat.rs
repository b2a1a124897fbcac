//! The distributed heat example gives the field of the single-process one.

mod support;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use granum_conformance::child::Ended;
use granum_conformance::trial;

/// The interior's 101 cells divide evenly among no number of ranks.
const SIZE: usize = 103;

static EXAMPLES: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--offline", "--examples"]).args((!cfg!(debug_assertions)).then_some("--release"));
    Ended::of(cargo.current_dir(env!("CARGO_MANIFEST_DIR"))).succeeded();
    std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples")
});

static SINGLE: LazyLock<(Vec<u8>, String)> =
    LazyLock::new(|| outcome(Command::new(EXAMPLES.join("heat_single")).env("GRANUM_BACKEND", "serial"), "serial"));

fn main() {
    let same = |(backend, skipped), ranks| {
        trial(backend, &format!("the_field_on_{ranks}_ranks_is_that_of_one_process"), skipped, move || {
            assert!(outcome(&mut support::mpirun(ranks, backend, &EXAMPLES.join("heat")), backend) == *SINGLE);
            Ok(())
        })
    };
    let trials = support::backends().into_iter().flat_map(|backend| (1..=4).map(move |ranks| same(backend, ranks)));
    granum_conformance::main(trials.collect());
}

/// The field and the printed total, after enough steps for the cold to cross every cut.
fn outcome(command: &mut Command, backend: &str) -> (Vec<u8>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path: &Path = file.path();
    let ended = Ended::of(command.args([&format!("--size={SIZE}"), "--steps=120", "--raw"]).arg(path));
    let value = |name| ended.succeeded().lines().find_map(|line| line.strip_prefix(name)).expect(name);
    assert!(value("backend ").starts_with(backend), "{ended:?}");
    let (total, field) = (value("total ").to_owned(), std::fs::read(path).unwrap());
    assert_eq!(field.len(), 8 * SIZE * SIZE);
    (field, total)
}
