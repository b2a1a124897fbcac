//! The heat example, run as the README says.

use std::process::Command;
use std::sync::LazyLock;

use granum::AnySpace;
use granum_conformance::child::Ended;
use granum_conformance::{is_skipped, trial};

const SIZE: usize = 301;
const STEPS: usize = 20;

static SERIAL: LazyLock<String> = LazyLock::new(|| total("serial", 1));

fn main() {
    let same = |backend: &'static str, threads| {
        let skipped = is_skipped(backend, backend.parse::<AnySpace>());
        trial(backend, &format!("the_total_is_serials_with_{threads}_threads"), skipped, move || {
            assert_eq!(total(backend, threads), *SERIAL);
            Ok(())
        })
    };
    let right = trial("serial", "the_total_is_that_of_plain_loops", false, || {
        let (printed, expected) = (SERIAL.parse::<f64>().unwrap(), plain_total());
        assert!((printed / expected - 1.0).abs() < 1e-12, "{printed} is not {expected}");
        Ok(())
    });
    let profiled = trial("default", "the_profile_lists_the_kernels", false, || {
        the_profile_lists_the_kernels();
        Ok(())
    });
    granum_conformance::main(vec![
        right,
        profiled,
        same("rayon", 1),
        same("rayon", 2),
        same("rayon", 16),
        same("cuda", 1),
    ]);
}

fn heat() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--offline", "--example", "heat", "--"]).current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args([format!("--size={SIZE}"), format!("--steps={STEPS}")]);
    cargo
}

fn the_profile_lists_the_kernels() {
    let ended = Ended::of(heat().env("GRANUM_PROFILE", "summary"));
    // One more step warms up.
    for (label, count) in [("heat up", 1), ("diffuse", STEPS + 1), ("total", 1)] {
        let row = ended.stderr.lines().find(|line| line.ends_with(label)).unwrap_or_else(|| panic!("{ended:?}"));
        let figures = Vec::from_iter(row.split_whitespace().take(2).map(|figure| figure.parse::<f64>().unwrap()));
        assert!(figures[0] == count as f64 && figures[1] > 0.0, "{row}");
    }
}

/// What follows `total` in the example's output.
fn total(backend: &str, threads: usize) -> String {
    let ended = Ended::of(heat().env("GRANUM_BACKEND", backend).env("RAYON_NUM_THREADS", threads.to_string()));
    let value = |name| ended.succeeded().lines().find_map(|line| line.strip_prefix(name)).expect(name);
    assert!(value("backend ").starts_with(backend) && value("bandwidth ").ends_with("GB/s"), "{ended:?}");
    value("total ").to_owned()
}

fn plain_total() -> f64 {
    let interior = || (1..SIZE - 1).flat_map(|i| (1..SIZE - 1).map(move |j| i * SIZE + j));
    let mut plate = vec![0.0; SIZE * SIZE];
    interior().for_each(|k| plate[k] = 1.0);
    for _ in 0..STEPS {
        let old = plate.clone();
        interior().for_each(|k| plate[k] = 0.2 * (old[k] + old[k - SIZE] + old[k + SIZE] + old[k - 1] + old[k + 1]));
    }
    plate.iter().sum()
}
