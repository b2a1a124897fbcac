//! The PTX of generated kernels, and the kernels that the emulator does not compile. This needs NVRTC but no GPU.

extern crate granum_core as granum;

mod libraries;

use granum::ir::ScalarType::{Float, Signed, Unsigned};
use granum::prelude::*;
use granum::{Result, View};
use granum_conformance::{child, is_skipped, large_cases, trial};
use granum_cuda::offline::{Checks, Compiler, Nvrtc, Recording, SortShape, Target};
use libraries::libraries;

fn main() -> Result<()> {
    if child::role().is_some() {
        let compiler = Compiler::new(Nvrtc::find(|_| Ok(()))?.0, Target::Ptx(90))?;
        print!("{}", String::from_utf8_lossy(&compiler.kernel(&Recording::sources(Checks::Shared, smooth)?[0])?));
        return Ok(());
    }
    let skipped = is_skipped("nvrtc", libraries());
    macro_rules! trials {
        ($($name:ident),* $(,)?) => { vec![$(trial("nvrtc", stringify!($name), skipped, $name)),*] };
    }
    granum_conformance::main(trials![
        all_checks_call_one_trap_function,
        many_checks_share_their_calls,
        arithmetic_is_not_contracted,
        names_and_lines_are_those_of_the_rust_source,
        device_code_is_optimised_unless_asked,
        a_setting_dumps_the_source,
        a_wrong_library_is_named,
        every_gpu_gets_code_or_an_error_with_both_versions,
        every_skeleton_compiles_for_the_oldest_and_newest_gpu,
        the_large_cases_compile,
        the_transposition_compiles,
        the_sort_compiles,
    ])
}

const HALF_LINE: u32 = line!() + 3;
#[device]
fn half(x: f64) -> f64 {
    x.sqrt() / 2.0
}

fn smooth(space: &Recording) -> Result<()> {
    let mut x = View::<f64, 1, Recording>::zeros(space, "x", [8])?;
    space.parallel_for("smooth \"u\" 2", 0..8, kernel!(|i| x[i] = half(x[i])))
}

fn names_and_lines_are_those_of_the_rust_source() -> Result<()> {
    for (nvrtc, ptx) in libraries()?.iter().zip(ptx_of(smooth)?) {
        assert!(ptx.contains(".entry granum_kernel_smooth__u__2("), "{ptx}");
        if nvrtc.version().0 >= 12 {
            let file = ptx.lines().find(|line| line.contains(".file") && line.contains(file!())).expect("this file");
            let number = file.split_whitespace().nth(1).expect("a number");
            assert!(ptx.contains(&format!(".loc\t{number} {HALF_LINE} ")), "{ptx}");
        }
    }
    Ok(())
}

/// Compiles `smooth` to PTX in a process of its own, with the first library and these variables.
fn with_settings(variables: &[(&str, &str)]) -> child::Ended {
    let listed = std::env::var_os("GRANUM_TEST_NVRTC").unwrap_or_default();
    let first = std::env::split_paths(&listed).next().filter(|path| path.exists());
    let folder = first.as_ref().and_then(|path| Some(("GRANUM_NVRTC", path.parent()?.to_str()?)));
    child::run("compile", &[folder.as_slice(), variables].concat())
}

fn device_code_is_optimised_unless_asked() -> Result<()> {
    for (value, debug) in [("", false), ("0", false), ("1", true), (" On ", true)] {
        let ended = with_settings(&[("GRANUM_DEVICE_DEBUG", value)]);
        let target = ended.succeeded().lines().find(|line| line.starts_with(".target")).expect("a target");
        assert_eq!(target.ends_with(", debug"), debug, "{value:?}");
    }
    with_settings(&[("GRANUM_DEVICE_DEBUG", "2")]).refused(&["GRANUM_DEVICE_DEBUG", "0 or 1"]);
    Ok(())
}

fn a_setting_dumps_the_source() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let dump = folder.path().join("new");
    for _ in 0..2 {
        with_settings(&[("GRANUM_DUMP", dump.to_str().unwrap())]).succeeded();
    }
    let [file] = &Vec::from_iter(dump.read_dir().unwrap().map(|entry| entry.unwrap().path()))[..] else {
        panic!("one file for one kernel")
    };
    let text = std::fs::read_to_string(file).unwrap();
    assert!(text == Recording::sources(Checks::Shared, smooth)?[0].text() && text.contains("_half("), "{text}");
    with_settings(&[("GRANUM_DUMP", file.to_str().unwrap())]).refused(&["GRANUM_DUMP", "granum_kernel_smooth"]);
    Ok(())
}

fn a_wrong_library_is_named() -> Result<()> {
    let (file, folder) = (tempfile::NamedTempFile::new().unwrap(), tempfile::tempdir().unwrap());
    for path in ["no/such/library", file.path().to_str().unwrap(), folder.path().to_str().unwrap()] {
        with_settings(&[("GRANUM_NVRTC", path)]).refused(&["GRANUM_NVRTC", path]);
    }
    Ok(())
}

fn every_gpu_gets_code_or_an_error_with_both_versions() -> Result<()> {
    for nvrtc in libraries()? {
        let own @ (major, minor) = nvrtc.version();
        let refuses = |architecture, driver: (i32, i32)| {
            let error = nvrtc.target(architecture, driver).expect_err("no code").to_string();
            let versions = [format!("NVRTC {major}.{minor}"), format!("CUDA {}.{}", driver.0, driver.1)];
            assert!(versions.iter().all(|version| error.contains(version)), "{error}");
        };
        // Machine code runs under any driver of its major version, and PTX under none that is older than itself.
        assert_eq!(nvrtc.target(86, (major, 0))?, Target::Cubin(86));
        assert_eq!(nvrtc.target(99, own)?, Target::Cubin(90));
        assert!(matches!(nvrtc.target(990, own)?, Target::Ptx(90..)));
        refuses(990, (major, minor - 1));
        refuses(90, (major - 1, 9));
        match major {
            ..13 => assert_eq!(nvrtc.target(70, own)?, Target::Cubin(70)),
            _ => refuses(70, own),
        }
    }
    Ok(())
}

/// The assembler refuses any instruction that an architecture lacks.
fn every_skeleton_compiles_for_the_oldest_and_newest_gpu() -> Result<()> {
    let sources = Recording::sources(Checks::Shared, |space| {
        let mut x = View::<f64, 2, Recording>::zeros(space, "x", [1024, 1024])?;
        smooth(space)?;
        space.parallel_for("tiled", [0..1024, 0..1024], kernel!(|[i, j]| x[[i, j]] = (i as f64).min(1.0)))?;
        let sum: Result<f64> = space.parallel_reduce("sum", 0..8, Sum, kernel!(|i| x[[i * i, 0]]));
        assert_eq!(sum, Err(Recording::no_result()));
        for size in [8, 64] {
            let shares = kernel!(row = x.rows(), tile = scratch(space, "tile", [64])?, |i| {
                lane_for(0..64, tile.elements(), |j, own: &mut f64| *own = (i + j) as f64);
                row[0] = lane_reduce(0..64, Sum, |j| tile[j]);
            });
            space.parallel_for("team", League::new(0..1024).team_size(size), shares)?;
        }
        Ok(())
    })?;
    for library in 0..libraries()?.len() {
        let nvrtc = || libraries().map(|mut all| all.swap_remove(library));
        let (oldest, version) = (if nvrtc()?.version().0 < 13 { 70 } else { 75 }, nvrtc()?.version());
        let Target::Ptx(newest) = nvrtc()?.target(990, version)? else { panic!("PTX for an unknown GPU") };
        for architecture in [oldest, newest] {
            let compiler = Compiler::new(nvrtc()?, Target::Cubin(architecture))?;
            sources.iter().try_for_each(|source| compiler.kernel(source).map(drop))?;
        }
    }
    Ok(())
}

fn many_checks_share_their_calls() -> Result<()> {
    for ptx in ptx_of(|space| {
        let x = View::<usize, 1, Recording>::zeros(space, "x", [8])?;
        let mut out = View::<usize, 1, Recording>::zeros(space, "out", [8])?;
        let chase = kernel!(|i| {
            let a = x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[i]]]]]]]]]]]]]]]]]]]];
            out[i] = x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[x[a]]]]]]]]]]]]]]]]]]]];
        });
        space.parallel_for("chase", 0..8, chase)
    })? {
        assert!(ptx.matches("call.uni").count() <= 2 && ptx.matches(" bra ").count() >= 39, "{ptx}");
    }
    Ok(())
}

fn all_checks_call_one_trap_function() -> Result<()> {
    for ptx in ptx_of(|space| {
        let next = View::<usize, 1, Recording>::zeros(space, "next", [8])?;
        let mut out = View::<usize, 1, Recording>::zeros(space, "out", [8])?;
        let chase = kernel!(|i| {
            let a = next[next[next[next[next[next[next[i]]]]]]];
            let b = next[next[next[next[next[next[a]]]]]];
            assert!(a != b, "a cycle at {a}");
            out[i] = [3, 5, 7][a] / b;
        });
        space.parallel_for("chase", 0..8, chase)
    })? {
        let count = |text: &str| ptx.matches(text).count();
        let functions = Vec::from_iter(ptx.lines().filter(|line| line.contains(".func")));
        assert!(matches!(functions[..], [only] if only.contains("granum_fail")), "{functions:?}");
        assert!(count("call.uni") >= 15, "each of 15 checks has a call:\n{ptx}");
        // An inlined copy would repeat the claim on the fault record, and the end of the thread.
        assert_eq!((count(".cas."), count("exit;")), (1, 1), "{ptx}");
    }
    Ok(())
}

fn arithmetic_is_not_contracted() -> Result<()> {
    for ptx in ptx_of(|space| {
        let mut x = View::<f64, 1, Recording>::zeros(space, "x", [8])?;
        space.parallel_for("horner", 0..8, kernel!(|i| x[i] = x[i] * 0.3 + 0.7))
    })? {
        // Without its rounding mode, the assembler would be free to fuse the product.
        assert!(ptx.contains("mul.rn.f64") && !ptx.contains("fma."), "{ptx}");
    }
    Ok(())
}

fn the_large_cases_compile() -> Result<()> {
    for (name, case) in large_cases() {
        let stopped = |space: &Recording| {
            assert_eq!(case(space), Err(Recording::no_result()), "{name}");
            Ok(())
        };
        compiled(Target::Cubin(90), stopped)?;
    }
    Ok(())
}

fn the_transposition_compiles() -> Result<()> {
    for nvrtc in libraries()? {
        for element in ["unsigned char", "unsigned long long", "uint4"] {
            let options = ["-std=c++17", &format!("-DGRANUM_ELEMENT={element}")];
            let image = nvrtc.compile(include_str!("../src/device/transpose.cu"), Target::Cubin(90), &options);
            assert_eq!(image.err(), None, "{element}");
        }
    }
    Ok(())
}

/// With each kind of key and of value.
fn the_sort_compiles() -> Result<()> {
    let shapes = [(Float(32), 0), (Unsigned(8), 16), (Signed(128), 24)];
    for nvrtc in libraries()? {
        let compiler = Compiler::new(nvrtc, Target::Cubin(75))?;
        for ((key, value), kernel) in shapes.into_iter().flat_map(|shape| SortShape::KERNELS.map(|name| (shape, name)))
        {
            let shape = SortShape { key, value, strided: true, long: true, max_shared: 64 << 10 };
            compiler.text(kernel, &shape.source(kernel), &SortShape::OPTIONS)?;
        }
    }
    Ok(())
}

/// What each library makes of each launch in `work`.
fn compiled(target: Target, work: impl FnOnce(&Recording) -> Result<()>) -> Result<Vec<Vec<u8>>> {
    let sources = Recording::sources(Checks::Shared, work)?;
    let compilers = libraries()?.into_iter().map(|nvrtc| Compiler::new(nvrtc, target)).collect::<Result<Vec<_>>>()?;
    assert!(!sources.is_empty(), "nothing was launched");
    sources.iter().flat_map(|source| compilers.iter().map(|compiler| compiler.kernel(source))).collect()
}

fn ptx_of(work: impl FnOnce(&Recording) -> Result<()>) -> Result<impl Iterator<Item = String>> {
    Ok(compiled(Target::Ptx(90), work)?.into_iter().map(|ptx| String::from_utf8(ptx).expect("PTX is text")))
}
