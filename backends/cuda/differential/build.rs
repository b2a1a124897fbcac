//! Writes the kernels of the differential test: `GRANUM_DIFFERENTIAL_KERNELS` of them, one for each seed from
//! `GRANUM_DIFFERENTIAL_SEED` on.

mod generator;
mod values;

use std::path::Path;
use std::{env, fs};

/// rustc compiles modules in parallel.
const KERNELS_PER_MODULE: usize = 50;

fn setting(variable: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={variable}");
    let parse =
        |text: String| text.trim().parse().unwrap_or_else(|_| panic!("{variable} is {text:?}: set it to a number"));
    env::var(variable).map_or(default, parse)
}

fn main() -> std::io::Result<()> {
    let (first, count) = (setting("GRANUM_DIFFERENTIAL_SEED", 0), setting("GRANUM_DIFFERENTIAL_KERNELS", 200));
    let seeds = Vec::from_iter((0..count).map(|k| first.wrapping_add(k)));
    let (mut modules, mut lists) = (String::new(), String::new());
    for (number, seeds) in seeds.chunks(KERNELS_PER_MODULE).enumerate() {
        let kernels = seeds.iter().map(|&seed| format!("seed_{seed}(x) {}\n\n", generator::kernel(seed)));
        modules += &format!("mod part{number} {{ programs! {{\n{}}} }}\n", String::from_iter(kernels));
        lists += &format!("part{number}::CASES, ");
    }
    let text = format!("{modules}pub(crate) const PARTS: &[&[crate::program::Case]] = &[{lists}];\n");
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets this")).join("generated.rs"), text)
}
